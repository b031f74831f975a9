// Applies batches that _records.pyx has packed, row by row.
#include <pybind11/stl.h>

#include "packed.hpp"

namespace yk::bindings {

namespace {

constexpr size_t kBriefRows = 64;

using Refusals = std::vector<std::pair<size_t, int>>;

// Calls apply(engine, row, texts) for each row that packing did not refuse; `skipped` has a byte for each row.
template <size_t N, class Apply>
Refusals apply_rows(Guarded& self, Time now, std::string_view skipped, const std::array<py::bytes, N>& packed,
                    Apply apply) {
    TextColumns<N> columns(packed);
    const auto work = [&](Engine& engine) {
        Refusals refusals;
        for (size_t row = 0; row < skipped.size(); ++row) {
            const auto texts = columns.next();
            const Status status = skipped[row] ? Status::kOk : apply(engine, row, texts);
            if (status != Status::kOk) refusals.emplace_back(row, static_cast<int>(status));
        }
        return refusals;
    };
    return skipped.size() <= kBriefRows ? self.run_briefly(now, work) : self.run(now, work);
}

// A batch sends each set of rules once, and its rows say which is theirs.
using RuleTexts = std::vector<std::string>;

Traits traits_of(std::string_view labels, std::string_view rules_number, const RuleTexts& rules) {
    if (rules_number.empty()) return {labels, {}};
    return {labels, rules.at(static_cast<size_t>(whole_number(rules_number).value()))};
}

// For calls whose rows are two names.
template <class Apply>
auto by_key(Apply apply) {
    return [apply](Guarded& self, Time now, std::string_view skipped, const Packed<2>& packed) {
        return apply_rows(self, now, skipped, packed,
                          [&](Engine& e, size_t, const auto& texts) { return apply(e, texts[0], texts[1]); });
    };
}

// For calls that name one node or application, and may take long.
template <class... Extra>
auto by_name(Status (Engine::*method)(std::string_view, Extra...)) {
    return [method](Guarded& self, Time now, std::string_view name, Extra... extra) {
        return static_cast<int>(self.run(now, [&](Engine& e) { return (e.*method)(name, extra...); }));
    };
}

}  // namespace

void bind_inputs(py::class_<Guarded>& engine) {
    engine.def("add_nodes", [](Guarded& self, Time now, std::string_view skipped, const Packed<2>& packed, Names names,
                               std::string_view amounts, std::string_view numbers) {
        AmountColumns capacity(std::move(names), amounts, skipped.size());
        const NumberColumns fields(numbers, skipped.size(), 1);
        return apply_rows(self, now, skipped, packed, [&](Engine& e, size_t row, const auto& texts) {
            int64_t drained;
            fields.read(row, &drained);
            return e.add_node({texts[0], texts[1], capacity[row], drained != 0});
        });
    });
    engine.def("resize_nodes", [](Guarded& self, Time now, std::string_view skipped, const Packed<1>& packed,
                                  Names names, std::string_view amounts) {
        AmountColumns capacity(std::move(names), amounts, skipped.size());
        return apply_rows(self, now, skipped, packed, [&](Engine& e, size_t row, const auto& texts) {
            return e.resize_node(texts[0], capacity[row]);
        });
    });
    engine.def("put_asks", [](Guarded& self, Time now, std::string_view skipped, const Packed<8>& packed,
                              const RuleTexts& rules, Names names, std::string_view amounts, std::string_view numbers) {
        AskColumns asks(std::move(names), amounts, numbers, skipped.size());
        return apply_rows(self, now, skipped, packed, [&](Engine& e, size_t row, const auto& texts) {
            AskRequest request = asks.request(row, texts);
            request.traits = traits_of(texts[6], texts[7], rules);
            return e.put_ask(request);
        });
    });
    engine.def("put_foreign", [](Guarded& self, Time now, std::string_view skipped, const Packed<4>& packed,
                                 const RuleTexts& rules, Names names, std::string_view amounts) {
        AmountColumns sizes(std::move(names), amounts, skipped.size());
        return apply_rows(self, now, skipped, packed, [&](Engine& e, size_t row, const auto& texts) {
            return e.put_foreign(texts[0], texts[1], sizes[row], traits_of(texts[2], texts[3], rules));
        });
    });
    engine.def("constrain",
               [](Guarded& self, Time now, std::string_view skipped, const Packed<4>& packed, const RuleTexts& rules) {
                   return apply_rows(self, now, skipped, packed, [&](Engine& e, size_t, const auto& texts) {
                       return e.constrain(texts[0], texts[1], traits_of(texts[2], texts[3], rules));
                   });
               });
    engine.def("release", by_key([](Engine& e, auto app, auto key) { return e.release(app, key); }));
    engine.def("confirm", by_key([](Engine& e, auto app, auto key) { return e.confirm(app, key); }));
    engine.def("hand_back", by_name(&Engine::hand_back));
    engine.def("release_all", by_name(&Engine::release_all));
    engine.def("remove_application", by_name(&Engine::remove_application));
    engine.def("label_node", by_name(&Engine::label_node));
    engine.def("drain_node", by_name(&Engine::drain_node));
    engine.def("remove_node", by_name(&Engine::remove_node));
}

}  // namespace yk::bindings
