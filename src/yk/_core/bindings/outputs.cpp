// Hands decisions, reports and views to Python as numpy arrays, without copying.
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "audit.hpp"
#include "guarded.hpp"
#include "report.hpp"

namespace yk::bindings {

namespace {

// Few enough steps to be over in microseconds, and enough to make the hand-over of the GIL negligible.
constexpr size_t kFirstSlice = 32, kSlice = 32'768;

// A read-only array over `data`, which lives as long as `owner`.
template <class Cell, class Owner>
py::array share(std::unique_ptr<Owner> owner, const Cell* data, std::vector<size_t> shape,
                std::vector<size_t> strides) {
    const py::capsule base(owner.release(), [](void* held) { delete static_cast<Owner*>(held); });
    py::array_t<Cell> array(std::move(shape), std::move(strides), data, base);
    py::detail::array_proxy(array.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
    return array;
}

py::array to_array(Texts&& texts, size_t, size_t) {
    auto bytes = std::make_unique<std::string>(std::move(texts.bytes));
    const std::string_view view = *bytes;
    return share(std::move(bytes), reinterpret_cast<const uint8_t*>(view.data()), {view.size()}, {1});
}

py::array to_array(Numbers&& numbers, size_t rows, size_t) {
    const int64_t* data = numbers.data();
    return share(std::make_unique<Numbers>(std::move(numbers)), data, {rows}, {sizeof(int64_t)});
}

template <class Cell>
py::array to_array(Grid<Cell>&& grid, size_t rows, size_t resources) {
    grid.widen(resources);
    const Cell* data = grid.cells.data();
    return share(std::make_unique<std::vector<Cell>>(std::move(grid.cells)), data, {rows, resources},
                 {grid.width * sizeof(Cell), sizeof(Cell)});
}

// (rows, columns by name, resource names), or None for a table without rows.
py::object to_python(Table& table, const py::object& names) {
    if (table.rows == 0) return py::none();
    py::dict columns;
    for (auto& [name, column] : table.columns) {
        columns[name] =
            std::visit([&](auto& kind) { return to_array(std::move(kind), table.rows, py::len(names)); }, column);
    }
    return py::make_tuple(table.rows, columns, names);
}

// Tables taken under one hold of the lock.
template <size_t N>
struct Report {
    Report(std::array<Table, N> taken, const Engine& engine) : tables(std::move(taken)), now(engine.now()) {
        if (std::ranges::any_of(tables, &Table::rows)) names = engine.resources().names();
    }
    py::list to_list() {
        const py::tuple resources(py::cast(names));
        py::list list;
        for (Table& table : tables) list.append(to_python(table, resources));
        return list;
    }

    std::array<Table, N> tables;
    Names names;
    Time now;
};

template <class Make>
auto one_table(Make make) {
    return [make](Guarded& self, Time now) -> py::object {
        return self.run(now, [&](Engine& e) { return Report<1>({make(Reporter(e))}, e); }).to_list()[0];
    };
}

// Decisions stay in the engine until the last check for Ctrl-C, and then go straight into `outbox`, so none is lost.
void schedule(Guarded& self, Time now, size_t max_steps, py::list outbox) {
    bool first = true, finished = false;
    const auto slice = [&](Engine& e) {
        if (first) e.start_due_quota_preemption();
        const size_t steps = std::min(max_steps, std::exchange(first, false) ? kFirstSlice : kSlice);
        finished = e.schedule(steps);
        max_steps -= steps;
    };
    if (max_steps > 0) self.run_briefly(now, slice);
    while (!finished && max_steps > 0) {
        self.run(now, slice);
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    }
    Names faults;
    Report<3> report = self.run_briefly(now, [&](Engine& e) {
        faults = e.checks().take_unreported();
        return Report<3>(e.decisions().take(), e);
    });
    outbox.append(py::make_tuple(report.to_list(), finished, faults));
}

py::tuple views(Guarded& self) {
    auto [matrices, names] = self.run(0, [](Engine& e) {
        return std::pair(std::array{e.node_capacity(), e.node_free(), e.ask_sizes()}, e.resources().names());
    });
    py::list arrays;
    for (const Matrix& matrix : matrices) {
        arrays.append(share(std::make_unique<Matrix>(matrix), matrix.block().get(), {matrix.rows(), names.size()},
                            {matrix.width() * sizeof(int64_t), sizeof(int64_t)}));
    }
    return py::make_tuple(names, arrays);
}

}  // namespace

void bind_outputs(py::class_<Guarded>& engine) {
    engine.def("schedule", &schedule);
    engine.def("views", &views);
    engine.def("next_wakeup",
               [](Guarded& self) { return self.run_briefly(0, [](Engine& e) { return e.next_wakeup(); }); });
    engine.def("audit", [](Guarded& self, Time now, bool thorough) {
        return self.run(now, [&](Engine& e) { return Auditor(e).run(thorough); });
    });

    engine.def("queues", one_table([](Reporter reporter) { return reporter.queues(); }));
    engine.def("reservations", one_table([](Reporter reporter) { return reporter.reservations(); }));
    engine.def("demand", one_table([](Reporter reporter) { return reporter.demand(); }));
    engine.def("application", [](Guarded& self, Time now, std::string_view name) {
        return one_table([name](Reporter reporter) { return reporter.application(name); })(self, now);
    });
    engine.def("snapshot", [](Guarded& self, Time now) {
        Report<6> report = self.run(now, [](Engine& e) {
            const Reporter reporter(e);
            return Report<6>({reporter.nodes(), reporter.queues(), reporter.applications(), reporter.asks(),
                              reporter.reservations(), reporter.usage()},
                             e);
        });
        return py::make_tuple(report.now, report.to_list());
    });

    engine.def("event_range", [](Guarded& self) {
        return self.run_briefly(0, [](Engine& e) { return std::pair(e.events().oldest_id(), e.events().next_id()); });
    });
    engine.def("read_events", [](Guarded& self, uint64_t first, size_t limit) {
        Report<1> report = self.run(0, [&](Engine& e) {
            first = std::max(first, e.events().oldest_id());
            return Report<1>({e.events().read(first, limit)}, e);
        });
        return py::make_tuple(first, report.to_list()[0]);
    });
}

}  // namespace yk::bindings
