// An engine behind its mutex. Nobody waits for the mutex while holding the GIL, or for the GIL while holding the mutex.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <mutex>
#include <thread>

#include "engine.hpp"

// pybind11's own keeps each text alive in a hash set, which costs more than a brief call. Arguments outlive it anyway.
template <>
struct pybind11::detail::type_caster<std::string_view> {
    PYBIND11_TYPE_CASTER(std::string_view, const_name("str"));

    bool load(handle text, bool) {
        Py_ssize_t size = 0;
        const char* start = nullptr;
        if (PyBytes_Check(text.ptr())) {
            start = PyBytes_AS_STRING(text.ptr());
            size = PyBytes_GET_SIZE(text.ptr());
        } else if (!(start = PyUnicode_AsUTF8AndSize(text.ptr(), &size))) {
            PyErr_Clear();
            return false;
        }
        value = {start, static_cast<size_t>(size)};
        return true;
    }
    static handle cast(std::string_view text, return_value_policy, handle) {
        return str(text.data(), text.size()).release();
    }
};

namespace yk::bindings {

namespace py = pybind11;

inline py::object own(PyObject* made) {
    if (!made) throw py::error_already_set();
    return py::reinterpret_steal<py::object>(made);
}

class WithoutGil {
  public:
    WithoutGil() : state_(PyEval_SaveThread()) {}
    WithoutGil(const WithoutGil&) = delete;
    ~WithoutGil() {
        try {
            PyEval_RestoreThread(state_);
        } catch (...) {
            // Python is exiting and has told this daemon thread to unwind, which from a destructor would abort.
            for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
        }
    }

  private:
    PyThreadState* state_;
};

auto without_gil(auto work) {
    const WithoutGil unlocked;
    return work();
}

class Guarded {
  public:
    explicit Guarded(const Options& options) : engine_(options) {}

    // Brings the engine up to `now` and calls `work`, which must not touch Python objects.
    template <class Work>
    auto run(Time now, Work work) {
        const WithoutGil unlocked;
        return locked(now, work);
    }

    // Calls `slice` until it returns true, and lets others have the engine in between.
    template <class Slice>
    void run_in_slices(Time now, Slice slice) {
        const WithoutGil unlocked;
        while (!locked(now, slice)) {
        }
    }

    // For work of a few microseconds, which is not worth giving up the GIL for: winning it back can take milliseconds.
    template <class Work>
    auto run_briefly(Time now, Work work) {
        if (std::unique_lock lock(mutex_, std::try_to_lock); lock) {
            advance(engine_.ledger(), now);
            return work(engine_);
        }
        return run(now, work);
    }

    // Needs the GIL. The engine makes a new list whenever a name comes or goes, so the pointer identifies the names.
    py::tuple to_tuple(const std::shared_ptr<const Names>& resources) {
        if (resources != converted_names_) {
            resource_names_ = py::tuple(py::cast(*resources));
            converted_names_ = resources;
        }
        return resource_names_;
    }

  private:
    template <class Work>
    auto locked(Time now, Work& work) {
        // Whoever waits holds the turnstile, so a long schedule() cannot take the mutex straight back.
        std::unique_lock turn(turnstile_);
        std::lock_guard lock(mutex_);
        turn.unlock();
        advance(engine_.ledger(), now);
        return work(engine_);
    }

    std::shared_ptr<const Names> converted_names_;
    py::tuple resource_names_;
    Engine engine_;
    std::mutex mutex_, turnstile_;
};

using Levels = std::pair<std::string_view, std::string_view>;  // of the topology: the required, and the preferred
AppRequest read_admitted(std::string_view queue, std::string_view user, std::string_view groups, py::handle create,
                         py::handle tag_quota, const Levels& levels);

void bind_advice(py::class_<Guarded>& engine);
void bind_configuration(py::class_<Guarded>& engine);
void bind_copies(py::class_<Guarded>& engine);
void bind_inputs(py::class_<Guarded>& engine);
void bind_outputs(py::class_<Guarded>& engine);
void bind_tables(py::module_& module);

}  // namespace yk::bindings
