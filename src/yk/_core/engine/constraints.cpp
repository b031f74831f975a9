// Giving an ask its labels and constraints, and keeping it counted where it is.
#include "engine.hpp"

namespace yk {

Status Engine::constrain(std::string_view app_name, std::string_view key, const Traits& traits) {
    App* app = app_name.empty() ? nullptr : find_app(app_name);
    if (!app && !app_name.empty()) return Status::kUnknownApplication;
    Ask* ask = find_ask(app, key);
    if (!ask) return Status::kUnknownAsk;
    const std::string_view rules = ask->rules() ? ask->rules()->text : "";
    if (traits.rules == rules && traits.labels == (ask->constraints ? ask->constraints->labels : ""))
        return Status::kOk;

    set_traits(*ask, std::string(ask->selector() ? ask->selector()->text : ""), traits);
    ++version_;
    note_gain();
    if (ask->reservation && !allows(*ask, *ask->reservation->node)) displace(*ask->reservation);
    if (ask->state != AskState::kPending) return Status::kOk;
    rank_path(*app);
    wake(*ask);
    if (ask->reservation) wake(ask->reservation->at_home);
    if (ask->reservation && !ask->requires_node()) wake(ask->reservation->elsewhere);
    if (ask->group) wake(*app, kSwapPass);
    return Status::kOk;
}

void Engine::set_traits(Ask& ask, std::string_view selector, const Traits& traits) {
    if (!ask.constraints) ask.constraints = std::make_unique<Constraints>();
    // The old selector goes last, since the new one is often the same.
    Selector* old = std::exchange(ask.constraints->selector, nullptr);
    neighbours_.move(ask, {});
    neighbours_.dismiss(ask);
    neighbours_.enrol(ask, traits.labels, traits.rules);
    const std::string_view filters = ask.rules() ? std::string_view(ask.rules()->node_filters) : "";
    if (!selector.empty() || !filters.empty()) ask.constraints->selector = &selectors_.acquire(selector, filters);
    if (old) selectors_.release(*old);
    recount(ask);
}

void Engine::drop_constraints(Ask& ask) {
    if (!ask.constraints) return;
    neighbours_.dismiss(ask);
    if (ask.selector()) selectors_.release(*ask.selector());
    ask.constraints.reset();
}

Presence Engine::presence_of(const Ask& ask) {
    if (ask.reservation && ask.reservation->promised) return {ask.reservation->node, Stage::kNominated};
    const bool swapping = ask.state == AskState::kSwapping;
    const Node* node = ask.node ? ask.node : swapping && ask.partner ? ask.partner->node : nullptr;
    if (!node) return {};
    if (swapping || ask.state == AskState::kHolding) return {node, Stage::kArriving};
    return {node, ask.state == AskState::kReleasing ? Stage::kLeaving : Stage::kPresent};
}

// Any change of a count may let in a gang with rules, or a task in place of its placeholder.
void Engine::recount_constrained(Ask& ask) {
    if (!neighbours_.move(ask, presence_of(ask))) return;
    ++version_;
    ++neighbour_gains_;
    openings_.open(neighbour_gain_);
}

// A placement can help only those with rules of their own.
uint64_t Engine::gains_for(const Members& job) const {
    const auto has_rules = [](const Ask* ask) { return ask->rules() && ask->rules()->about_neighbours; };
    return gains_ + (neighbour_gains_ && std::ranges::any_of(job, has_rules) ? neighbour_gains_ : 0);
}

// For a change of the node's labels, which moves it and its tasks to other domains.
void Engine::count_in_domains(const Node& node, Sign sign) {
    if (sign == kCharge) neighbours_.count_node(node, sign);
    const auto count = [&](Ask* ask) {
        if (ask && ask->constraints) neighbours_.move(*ask, sign == kCharge ? presence_of(*ask) : Presence{});
    };
    for (Ask& resident : node.asks) {
        count(&resident);
        count(resident.partner);
    }
    for (const Reservation& reservation : node.reservations) count(reservation.ask);
    if (sign == kRefund) neighbours_.count_node(node, sign);
}

}  // namespace yk
