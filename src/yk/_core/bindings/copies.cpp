// Snapshots, checkpoints and audits. A caller makes one, has the engine `finish` it, and then takes the result.
#include "inspect/audit.hpp"
#include "inspect/snapshot.hpp"
#include "persist/checkpoint.hpp"
#include "tables.hpp"

namespace yk::bindings {

namespace {

template <class Cells>
py::bytes to_bytes(Cells cells) {
    const std::span<const std::byte> from = std::as_bytes(std::span(cells));
    py::bytes bytes(nullptr, from.size());
    auto* to = reinterpret_cast<std::byte*>(PyBytes_AS_STRING(bytes.ptr()));
    without_gil([&] {
        std::ranges::copy(from, to);
        const Cells freed = std::move(cells);
    });
    return bytes;
}

}  // namespace

void bind_copies(py::class_<Guarded>& engine) {
    const auto slot_by_slot = py::arg("slot_by_slot") = false;
    py::class_<RollingCopy>(engine, "RollingCopy");
    py::class_<Snapshot, RollingCopy>(engine, "Snapshot")
        .def(py::init<bool, std::string_view>(), slot_by_slot, py::arg("app") = "")
        .def("take", [](Snapshot& snapshot) {
            py::list tables;
            const py::tuple resources(py::cast(*snapshot.resources));
            for (Table& table : without_gil([&] { return snapshot.take(); }))
                tables.append(hand_over(std::move(table), resources));
            return py::make_tuple(snapshot.time, tables);
        });
    py::class_<Checkpoint, RollingCopy>(engine, "Checkpoint")
        .def(py::init<bool>(), slot_by_slot)
        .def("take", [](Checkpoint& checkpoint) {
            Streams streams = without_gil([&] { return checkpoint.take(); });
            return py::make_tuple(to_bytes(std::move(streams.numbers)), to_bytes(std::move(streams.texts)));
        });
    py::class_<Audit, RollingCopy>(engine, "Audit").def(py::init<bool>(), slot_by_slot).def("take", [](Audit& audit) {
        return without_gil([&] { return audit.take(); });
    });

    engine.def("catch_up", [](Guarded& self, Time now, RollingCopy& copy) {
        self.run_in_slices(now, [&](Engine& e) { return copy.catch_up(e.placer()); });
    });
    engine.def("finish", [](Guarded& self, Time now, RollingCopy& copy) {
        self.run_in_slices(now,
                           [&](Engine& e) { return copy.catch_up(e.placer()) && (copy.finish(e.placer()), true); });
    });
    engine.def("audit_thoroughly", [](Guarded& self, Time now) {
        ThoroughAudit audit;
        self.run_in_slices(now, [&](Engine& e) { return audit.go_on(e.placer()); });
        return audit.faults.list;
    });
}

}  // namespace yk::bindings
