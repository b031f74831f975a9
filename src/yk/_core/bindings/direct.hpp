// Binds the calls that every job makes. pybind11's dispatcher allows for overloads and keywords, and costs about as
// much as the engine does for such a call.
#pragma once

#include "guarded.hpp"

namespace yk::bindings {

template <class T>
struct Argument {
    [[gnu::always_inline]] static T read(PyObject* given) {
        py::detail::make_caster<T> caster;
        if (!caster.load(given, true)) throw py::type_error("an argument has the wrong type");
        return py::detail::cast_op<T>(std::move(caster));
    }
};

template <>
struct Argument<Names> {
    static Names read(PyObject* given) {
        if (!PyList_Check(given) && !PyTuple_Check(given)) return py::handle(given).cast<Names>();
        Names names;
        names.reserve(PySequence_Fast_GET_SIZE(given));
        for (PyObject* name : std::span(PySequence_Fast_ITEMS(given), PySequence_Fast_GET_SIZE(given)))
            names.emplace_back(Argument<std::string_view>::read(name));
        return names;
    }
};

template <class Tuple>
Tuple read_items(std::span<PyObject* const> items) {
    if (items.size() != std::tuple_size_v<Tuple>) throw py::type_error("the wrong number of values");
    return [&]<size_t... I>(std::index_sequence<I...>) {
        return Tuple{Argument<std::tuple_element_t<I, Tuple>>::read(items[I])...};
    }(std::make_index_sequence<std::tuple_size_v<Tuple>>());
}

template <class Tuple>
    requires requires { std::tuple_size<Tuple>::value; }
struct Argument<Tuple> {
    static Tuple read(PyObject* given) {
        if (!PyTuple_Check(given)) throw py::type_error("not a tuple");
        return read_items<Tuple>({&PyTuple_GET_ITEM(given, 0), static_cast<size_t>(PyTuple_GET_SIZE(given))});
    }
};

template <class Result, class... Parameters>
py::object call_method(Result (*method)(Guarded&, Parameters...), PyObject* self, std::span<PyObject* const> given) {
    auto* engine = reinterpret_cast<py::detail::instance*>(self)->get_value_and_holder().value_ptr<Guarded>();
    if (!engine) throw py::type_error("the engine has not been initialised");
    const auto call = [&](auto&... arguments) { return method(*engine, std::move(arguments)...); };
    auto arguments = read_items<std::tuple<std::decay_t<Parameters>...>>(given);
    if constexpr (std::is_void_v<Result>) {
        return std::apply(call, arguments), py::none();
    } else {
        return py::cast(std::apply(call, arguments));
    }
}

// `Method` is a lambda without captures, whose first parameter is the engine.
template <class Method>
void def_direct(py::class_<Guarded>& engine, const char* name, Method) {
    const auto call = [](PyObject* self, PyObject* const* given, Py_ssize_t count) -> PyObject* {
        try {
            return call_method(+Method(), self, {given, static_cast<size_t>(count)}).release().ptr();
        } catch (py::error_already_set& error) {
            error.restore();
#ifdef __GLIBCXX__
        } catch (abi::__forced_unwind&) {  // Python is exiting
            throw;
#endif
        } catch (...) {
            py::detail::try_translate_exceptions();
        }
        return nullptr;
    };
    static PyMethodDef definition{name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(+call)),
                                  METH_FASTCALL, nullptr};
    engine.attr(name) = own(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(engine.ptr()), &definition));
}

}  // namespace yk::bindings
