// Applies batches that _records.pyx has packed, row by row.
#include "direct.hpp"
#include "packed.hpp"
#include "queueing/ranking.hpp"

namespace yk::bindings {

namespace {

constexpr size_t kBriefRows = 64;

using Refusals = std::vector<std::pair<size_t, int>>;

// Calls apply(engine, row, texts) for each row that packing did not refuse; `skipped` has a byte for each row.
template <size_t N, class Apply>
Refusals apply_rows(Guarded& self, Time now, std::string_view skipped, const Packed<N>& packed, Apply apply) {
    TextColumns<N> columns(packed);
    const auto work = [&](Engine& engine) {
        const RankingBatch ranking(engine.ledger().state);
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

// For calls that name one ask.
template <class Extra>
auto by_key(Status (*command)(Ledger&, Ask&, Extra)) {
    return [command](Guarded& self, Time now, std::string_view app, std::string_view key, Extra extra) {
        const auto work = [&](Ledger& ledger, Ask& ask) { return command(ledger, ask, extra); };
        return static_cast<int>(self.run(now, [&](Engine& e) { return e.with_ask(app, key, work); }));
    };
}

// For calls that name one node or application, and may take long.
template <class Named, class... Extra>
auto by_name(void (*command)(Ledger&, Named&, Extra...)) {
    return [command](Guarded& self, Time now, std::string_view name, Extra... extra) {
        const auto work = [&](Ledger& ledger, Named& named) { command(ledger, named, extra...); };
        return static_cast<int>(self.run(now, [&](Engine& e) {
            if constexpr (std::is_same_v<Named, Node>)
                return e.with_node(name, work);
            else
                return e.with_app(name, work);
        }));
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
            return add_node(e.ledger(), {texts[0], texts[1], capacity[row], drained != 0});
        });
    });
    engine.def("resize_nodes", [](Guarded& self, Time now, std::string_view skipped, const Packed<1>& packed,
                                  Names names, std::string_view amounts) {
        AmountColumns capacity(std::move(names), amounts, skipped.size());
        return apply_rows(self, now, skipped, packed, [&](Engine& e, size_t row, const auto& texts) {
            return e.with_node(texts[0],
                               [&](Ledger& ledger, Node& node) { return resize_node(ledger, node, capacity[row]); });
        });
    });
    def_direct(engine, "put_asks",
               [](Guarded& self, Time now, std::string_view skipped, const Packed<9>& packed, const RuleTexts& rules,
                  Names names, std::string_view amounts, std::string_view numbers) {
                   AskColumns asks(std::move(names), amounts, numbers, skipped.size());
                   return apply_rows(self, now, skipped, packed, [&](Engine& e, size_t row, const auto& texts) {
                       AskRequest request = asks.request(row, texts);
                       request.traits = traits_of(texts[6], texts[7], rules);
                       request.devices = texts[8];
                       return put_ask(e.ledger(), request);
                   });
               });
    engine.def("put_foreign", [](Guarded& self, Time now, std::string_view skipped, const Packed<5>& packed,
                                 const RuleTexts& rules, Names names, std::string_view amounts) {
        AmountColumns sizes(std::move(names), amounts, skipped.size());
        return apply_rows(self, now, skipped, packed, [&](Engine& e, size_t row, const auto& texts) {
            return put_foreign(
                e.ledger(),
                {{}, texts[0], texts[1], {}, {}, {}, sizes[row], {}, traits_of(texts[2], texts[3], rules), texts[4]});
        });
    });
    engine.def("constrain", [](Guarded& self, Time now, std::string_view skipped, const Packed<4>& packed,
                               const RuleTexts& rules) {
        return apply_rows(self, now, skipped, packed, [&](Engine& e, size_t, const auto& texts) {
            const Traits traits = traits_of(texts[2], texts[3], rules);
            return e.with_ask(texts[0], texts[1], [&](Ledger& ledger, Ask& ask) { constrain(ledger, ask, traits); });
        });
    });
    // `numbers` is empty if no row failed.
    def_direct(
        engine, "release",
        [](Guarded& self, Time now, std::string_view skipped, const Packed<2>& packed, std::string_view numbers) {
            const NumberColumns flags(numbers, skipped.size(), numbers.empty() ? 0 : 1);
            return apply_rows(self, now, skipped, packed, [&](Engine& e, size_t row, const auto& texts) {
                int64_t failed = 0;
                flags.read(row, &failed);
                return e.with_ask(texts[0], texts[1],
                                  [&](Ledger& ledger, Ask& ask) { release(ledger, ask, failed != 0); });
            });
        });
    def_direct(engine, "confirm", [](Guarded& self, Time now, std::string_view skipped, const Packed<2>& packed) {
        return apply_rows(self, now, skipped, packed, [&](Engine& e, size_t, const auto& texts) {
            return e.with_ask(texts[0], texts[1], &confirm);
        });
    });
    engine.def("hand_back", by_key(&hand_back));
    engine.def("set_priority", by_key(&set_priority));
    engine.def("set_paused", by_name(&set_paused));
    engine.def("release_all", by_name(&release_all));
    def_direct(engine, "remove_application", [](Guarded& self, Time now, std::string_view name) {
        const auto work = [&](Engine& e) { return e.with_app(name, &remove_application); };
        const std::optional<Status> status = self.run_briefly(now, [&](Engine& e) {
            const App* app = e.state().apps.find(name);
            const bool is_large =
                app && app->pending.size() + app->tasks + app->placeholders + app->claims > kBriefRows;
            return is_large ? std::nullopt : std::optional(work(e));
        });
        return static_cast<int>(status ? *status : self.run(now, work));
    });
    engine.def("label_node", by_name(&label_node));
    engine.def("update_device", [](Guarded& self, Time now, std::string_view name, std::string_view resource,
                                   int64_t id, std::optional<bool> healthy, std::optional<std::string> labels) {
        const auto work = [&](Ledger& ledger, Node& node) {
            return update_device(ledger, node, {resource, id, healthy, labels});
        };
        return static_cast<int>(self.run_briefly(now, [&](Engine& e) { return e.with_node(name, work); }));
    });
    engine.def("drain_node", by_name(&drain_node));
    engine.def("remove_node", by_name(&remove_node));
    engine.def("set_disruption_budget",
               [](Guarded& self, Time now, std::string_view name, std::string_view tasks, int64_t allowed) {
                   self.run(now, [&](Engine& e) { set_disruption_budget(e.ledger(), name, tasks, allowed); });
               });
    engine.def("remove_disruption_budget", [](Guarded& self, Time now, std::string_view name) {
        return self.run(now, [&](Engine& e) { return remove_disruption_budget(e.ledger(), name); });
    });
    engine.def("restore_past_use", [](Guarded& self, Time now, std::string_view queue, std::string_view user,
                                      Names names, std::vector<double> faded, std::vector<double> spent, Time period) {
        if (faded.size() != names.size() || spent.size() != names.size())
            throw py::value_error("past use needs one amount for each name");
        std::vector<int64_t> ones(names.size(), 1);
        const PastUseRequest request{
            queue, user, {std::move(names), std::move(ones)}, std::move(faded), std::move(spent), period};
        return static_cast<int>(self.run(now, [&](Engine& e) { return restore_past_use(e.ledger(), request); }));
    });
}

}  // namespace yk::bindings
