#include "checkpoint.hpp"

namespace yk {

Streams Checkpoint::save(Engine& engine) {
    engine.note_gain();  // plans of holds are not saved, so this engine must make them afresh as well
    Checkpoint checkpoint(engine);
    Writer out;
    out(engine.now_, engine.resources_.names(), engine.queues_by_path_.size());
    for (const auto& [path, queue] : engine.queues_by_path_) {
        out(path, queue->is_leaf, queue->quota_deadline);
        queue_fields(out, *queue);
        for (App& app : queue->apps) checkpoint.apps_.push_back(&app);
    }
    out(engine.nodes_by_name_.size());
    for (const auto& [name, node] : engine.nodes_by_name_) {
        out(name, node->labels, node->schedulable, Amount(engine.capacity_[node->slot]));
    }

    for (App& app : engine.finished_) checkpoint.apps_.push_back(&app);
    out(checkpoint.apps_.size());
    for (const App* app : checkpoint.apps_) checkpoint.save_application(out, *app);

    for (uint32_t slot = 0; slot < engine.asks_.slots(); ++slot) {
        if (engine.asks_[slot].state != AskState::kGone) checkpoint.asks_.push_back(&engine.asks_[slot]);
    }
    std::ranges::sort(checkpoint.asks_, {}, &Ask::arrival);
    out(checkpoint.asks_.size());
    for (size_t i = 0; i < checkpoint.asks_.size(); ++i) {
        checkpoint.numbers_[checkpoint.asks_[i]] = i;
        checkpoint.save_ask(out, *checkpoint.asks_[i]);
    }
    checkpoint.save_links(out);
    out(engine.arrivals_, engine.arrivals_examined_, engine.decisions_.next_sequence());
    checkpoint.save_traits(out);
    return out.take();
}

void Checkpoint::save_application(Writer& out, const App& app) {
    const auto widened = [&](Amount amount) { return amount.widen(engine_.width()), amount; };
    numbers_.emplace(&app, numbers_.size());
    out(app.name, app.queue_path, app.user, bool(app.queue));
    app_fields(out, app);
    out(app.group ? std::string_view(*app.group) : "", app.counted_by_queue, app.counted_by_limits,
        widened(app.placeholder_ask), widened(app.peak), app.placeholder_records.size());
    for (const auto& [name, record] : app.placeholder_records) {
        out(name, record.asked, record.replaced, record.timed_out, widened(record.size));
    }
}

void Checkpoint::save_ask(Writer& out, const Ask& ask) {
    static const Constraints kNone;
    const Constraints& constraints = ask.constraints ? *ask.constraints : kNone;
    out(ask.app ? numbers_.at(ask.app) + 1 : 0, ask.key, Amount(engine_.size_of(ask)), constraints.required_node,
        ask.group ? std::string_view(*ask.group->name) : "", ask.selector() ? ask.selector()->text : "",
        constraints.barred_nodes);
    out(ask.priority, ask.created, ask.estimate, ask.arrival, ask.since, ask.ends, ask.state, ask.reason);
    for (const bool flag : {ask.placeholder, ask.originator, ask.preemptible, ask.may_preempt, ask.handed_back,
                            ask.has_preempted, ask.over_queue_quota, ask.over_user_quota, ask.found_no_victims}) {
        out(flag);
    }
    out(bool(ask.replaced_placeholder), uint8_t(ask.refusals));
}

// Equal rules are written once.
void Checkpoint::save_traits(Writer& out) {
    std::unordered_map<const Rules*, size_t> written;
    for (const Ask* ask : asks_) {
        const auto [entry, is_new] = written.try_emplace(ask->rules(), written.size());
        out(ask->constraints ? std::string_view(ask->constraints->labels) : "", entry->second);
        if (is_new) out(ask->rules() ? ask->rules()->text : "");
    }
}

void Checkpoint::save_links(Writer& out) {
    const auto save_asks = [&](const auto& asks) {
        out(asks.size());
        for (const Ask* ask : asks) out(numbers_.at(ask));
    };
    for (const auto& [_, node] : engine_.nodes_by_name_) {
        save_asks(node->asks.copy());
        out(node->score);
    }
    for (const Ask* ask : asks_) {
        if (ask->state == AskState::kSwapping) out(numbers_.at(ask->partner));
    }
    out(engine_.holding_apps_.size());
    for (const App* app : engine_.holding_apps_) {
        Members victims;
        std::ranges::copy_if(asks_, std::back_inserter(victims), [&](const Ask* ask) {
            const auto entry = engine_.awaited_by_.find(ask);
            return entry != engine_.awaited_by_.end() && entry->second == app;
        });
        save_asks(app->holding);
        save_asks(victims);
    }
    out(engine_.reservations_.copy().size());
    for (const Reservation& reservation : engine_.reservations_) {
        out(numbers_.at(reservation.ask), reservation.node->name, reservation.overdue, reservation.promised);
    }
    out(engine_.holds_.size());
    for (const Hold* hold : engine_.holds_) {
        save_asks(hold->members);
        out(hold->since);
    }
    const std::vector<Timers::Entry> timers = engine_.timers_.in_order();
    out(timers.size());
    for (const Timers::Entry& timer : timers) {
        const void* owner =
            timer.kind == TimerKind::kReservation ? static_cast<Reservation*>(timer.owner)->ask : timer.owner;
        out(timer.kind, timer.due, owner ? numbers_.at(owner) : 0);
    }
}

}  // namespace yk
