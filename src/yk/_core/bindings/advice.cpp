// Explanations and dry runs, as lists of findings.
#include "packed.hpp"
#include "rehearsal.hpp"

namespace yk::bindings {

namespace {

struct Advice {
    Advice(Status status, std::vector<Finding> findings, const Engine& engine)
        : status(status), findings(std::move(findings)), names(engine.resources().names()), now(engine.now()) {}

    py::tuple to_python() const {
        py::list list;
        for (const Finding& f : findings)
            list.append(py::make_tuple(f.kind, f.name, f.queue, f.key, f.node, f.number, f.time, f.amounts, f.used));
        return py::make_tuple(static_cast<int>(status), list, names, now);
    }

    Status status;
    std::vector<Finding> findings;
    Names names;
    Time now;
};

}  // namespace

void bind_advice(py::class_<Guarded>& engine) {
    engine.def("explain", [](Guarded& self, Time now, std::string_view app, std::string_view key) {
        return self
            .run(now,
                 [&](Engine& e) {
                     std::vector<Finding> findings = Advisor(e).explain(app, key);
                     const Status status = !findings.empty()        ? Status::kOk
                                           : e.has_application(app) ? Status::kUnknownAsk
                                                                    : Status::kUnknownApplication;
                     return Advice(status, std::move(findings), e);
                 })
            .to_python();
    });
    engine.def("dry_run", [](Guarded& self, Time now, std::string_view queue, std::string_view user,
                             std::string_view groups, py::handle create, py::handle tag_quota, size_t rows,
                             const Packed<6>& packed, Names names, std::string_view amounts, std::string_view numbers) {
        const AppRequest request = read_admitted(queue, user, groups, create, tag_quota);
        TextColumns<6> texts(packed);
        AskColumns tasks(std::move(names), amounts, numbers, rows);
        return self
            .run(now,
                 [&](Engine& e) {
                     Rehearsal rehearsal(e, request);
                     for (size_t row = 0; row < rows; ++row) rehearsal.add_task(tasks.request(row, texts.next()));
                     return Advice(rehearsal.status(), rehearsal.findings(), e);
                 })
            .to_python();
    });
}

}  // namespace yk::bindings
