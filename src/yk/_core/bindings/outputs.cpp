// Hands decisions, reports and views to Python.
#include "direct.hpp"
#include "inspect/report.hpp"
#include "inspect/usage.hpp"
#include "tables.hpp"

namespace yk::bindings {

namespace {

// Few enough steps to be over in microseconds, and enough to make the hand-over of the GIL negligible.
constexpr size_t kFirstSlice = 32, kSlice = 32'768;
constexpr size_t kMostAsksAtOnce = 20'000;

// Tables taken under one hold of the lock.
template <size_t N>
struct Report {
    Report(std::array<Table, N> taken, const Engine& engine)
        : tables(std::move(taken)), names(engine.state().resources.shared_names()), now(engine.state().now) {}

    py::tuple to_python(Guarded& self) {
        py::tuple all(N);
        const py::tuple resources = self.to_tuple(names);
        for (size_t i = 0; i < N; ++i)
            PyTuple_SET_ITEM(all.ptr(), i, hand_over(std::move(tables[i]), resources).release().ptr());
        return all;
    }

    std::array<Table, N> tables;
    std::shared_ptr<const Names> names;
    Time now;
};

template <class... Extra>
auto one_table(Table (*report)(const State&, Extra...)) {
    return [report](Guarded& self, Time now, Extra... extra) -> py::object {
        return self.run(now, [&](Engine& e) { return Report<1>({report(e.state(), extra...)}, e); }).to_python(self)[0];
    };
}

auto one_table(Table (*report)(Placer&)) {
    return [report](Guarded& self, Time now) -> py::object {
        return self.run(now, [&](Engine& e) { return Report<1>({report(e.placer())}, e); }).to_python(self)[0];
    };
}

// Decisions stay in the engine until the last check for Ctrl-C, and then go straight into `outbox`, so none is lost.
void deliver(Guarded& self, Time now, bool finished, py::list& outbox) {
    Names faults;
    Report<3> report = self.run_briefly(now, [&](Engine& e) {
        faults = e.take_faults();
        return Report<3>(e.take_decisions(), e);
    });
    outbox.append(py::make_tuple(report.to_python(self), finished, faults.empty() ? py::none() : py::cast(faults)));
}

// True if nothing is left to do.
bool schedule_in_slices(Guarded& self, Time now, size_t max_steps, Progress::Point end = Progress::kNowhere) {
    bool first = true, finished = false;
    const auto slice = [&](Engine& e) {
        if (std::exchange(first, false) && e.next_deadline() != kNever) preempt_over_maximums(e.ledger());
        const size_t steps = std::min(max_steps, kSlice);
        finished = yk::schedule(e.ledger(), {.steps = static_cast<ptrdiff_t>(steps), .end = end});
        max_steps = e.state().progress.point() < end ? max_steps - steps : 0;
    };
    while (!finished && max_steps > 0) {
        self.run(now, slice);
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    }
    return finished;
}

void schedule(Guarded& self, Time now, size_t max_steps, py::list& outbox) {
    bool finished = false;
    if (max_steps > kFirstSlice) {
        self.run_briefly(now, [&](Engine& e) {
            finished = e.next_deadline() == kNever && yk::schedule(e.ledger(), {kFirstSlice, true});
        });
        max_steps -= kFirstSlice;
    }
    deliver(self, now, finished || schedule_in_slices(self, now, max_steps), outbox);
}

void begin_pass(Guarded& self) {
    self.run_briefly(0, [](Engine& e) { e.ledger().state.progress.begin_call(); });
}

py::tuple views(Guarded& self) {
    auto [matrices, names] = self.run(0, [](Engine& e) {
        const State& state = e.state();
        return std::pair(std::array{state.nodes.capacity, state.nodes.free, state.asks.sizes},
                         *state.resources.shared_names());
    });
    py::list arrays;
    for (const Matrix& matrix : matrices) {
        const py::capsule owner(new Matrix(matrix), [](void* held) { delete static_cast<Matrix*>(held); });
        arrays.append(share(owner, matrix.block().get(), {matrix.rows(), names.size()},
                            {matrix.width() * sizeof(int64_t), sizeof(int64_t)}));
    }
    return py::make_tuple(names, arrays);
}

}  // namespace

void bind_outputs(py::class_<Guarded>& engine) {
    def_direct(engine, "schedule", [](Guarded& self, Time now, size_t max_steps, py::list outbox) {
        schedule(self, now, max_steps, outbox);
    });
    engine.def("begin_pass", &begin_pass);
    engine.def("progress",
               [](Guarded& self) { return self.run_briefly(0, [](Engine& e) { return e.state().progress.point(); }); });
    engine.def("schedule_until", [](Guarded& self, Time now, Progress::Point end) {
        begin_pass(self);
        schedule_in_slices(self, now, SIZE_MAX, end);
    });
    engine.def("views", &views);
    engine.def("next_wakeup",
               [](Guarded& self) { return self.run_briefly(0, [](Engine& e) { return e.next_wakeup(); }); });
    engine.def("queues", one_table(&report_queues));
    engine.def("reservations", one_table(&report_reservations));
    engine.def("application", one_table(&report_application));
    engine.def("nodes", one_table(&report_nodes));
    engine.def("usage", [](Guarded& self, Time now) -> py::object {
        UsageCopy copy;
        Report<1> report = self.run(now, [&](Engine& e) {
            copy = UsageCopy(e.state());
            return Report<1>({}, e);
        });
        report.tables[0] = without_gil([&] { return std::exchange(copy, {}).sum(); });
        return report.to_python(self)[0];
    });
    engine.def("standings", one_table(&report_standings));
    engine.def("past_use", one_table(&report_past_use));
    engine.def("disruption_budgets", one_table(&report_disruption_budgets));
    engine.def("demand", [](Guarded& self, Time now, bool whole_gangs) -> py::object {
        return self.run(now, [&](Engine& e) { return Report<1>({report_demand(e.placer(), whole_gangs)}, e); })
            .to_python(self)[0];
    });
    // None for an application that is so large that it must be read in slices.
    engine.def("narrow_snapshot", [](Guarded& self, Time now, std::string_view app, std::string_view node) {
        auto report = self.run(now, [&](Engine& e) -> std::optional<Report<6>> {
            const App* found = e.state().apps.find(app);
            if (found && found->count_asks() > kMostAsksAtOnce) return std::nullopt;
            return Report<6>(report_narrow_snapshot(e.placer(), app, node), e);
        });
        return report ? std::optional(py::make_tuple(report->now, report->to_python(self))) : std::nullopt;
    });

    engine.def("event_range", [](Guarded& self) {
        return self.run_briefly(
            0, [](Engine& e) { return std::pair(e.state().events.oldest_id(), e.state().events.next_id()); });
    });
    engine.def("read_events", [](Guarded& self, uint64_t first, size_t limit) {
        Report<1> report = self.run(0, [&](Engine& e) {
            first = std::max(first, e.state().events.oldest_id());
            return Report<1>({e.state().events.read(first, limit)}, e);
        });
        return py::make_tuple(first, report.to_python(self)[0]);
    });
}

}  // namespace yk::bindings
