#include "persist/checkpoint.hpp"

#include "inspect/report.hpp"

namespace yk {

namespace {

void save_application(Writer& out, const App& app) {
    out(app.name, app.queue_path, app.user, bool(app.queue));
    app_fields(out, app);
    out(app.required_topology(), app.preferred_topology());
    out(app.group ? std::string_view(*app.group) : "", app.counted_by_queue, app.counted_by_limits, app.placeholder_ask,
        app.peak, app.placeholder_records.size());
    for (const auto& [name, record] : app.placeholder_records)
        out(name, record.asked, record.replaced, record.timed_out, record.size);
}

void save_devices(Writer& out, const Node& node) {
    out(node.devices.size());
    for (size_t i = 0; i < node.devices.size(); ++i) {
        device_fields(out, node.devices[i]);
        out(node.device_labels[i]);
    }
    for (const Ask& task : node.asks) {
        out(task.devices.count());
        node.for_each_device(task.devices, [&](size_t i, const Device&) { out(i); });
    }
}

bool is_for_an_ask(TimerKind kind) {
    return kind == TimerKind::kReservation || kind == TimerKind::kWakeAsk || kind == TimerKind::kStuck;
}

uint32_t slot_of_owner(const Timers::Entry& timer) {
    if (timer.kind == TimerKind::kSweep) return 0;
    if (timer.kind == TimerKind::kReservation) return static_cast<Reservation*>(timer.owner)->ask->slot;
    return is_for_an_ask(timer.kind) ? static_cast<Ask*>(timer.owner)->slot : static_cast<App*>(timer.owner)->slot;
}

// Writes all that is not a plain field of one ask, application or node.
struct Saver {
    void refer_to(const Ask& ask) {
        linked.asks_at.push_back(out.numbers_written());
        out(ask.slot);
    }
    void refer_to(const Members& members) {
        out(members.size());
        for (const Ask* ask : members) refer_to(*ask);
    }

    Checkpoint::Linked take() {
        linked.streams = out.take();
        return std::exchange(linked, {});
    }

    void save_device_spare(const Hold& hold) {
        out(hold.device_spare.size());
        for (const auto& [node, spare] : hold.device_spare) {
            out(node->name, spare.size());
            for (const Device& device : spare) out(device.column, device.free);
        }
    }

    void save_links() {
        out(state.claims.copy().size());
        for (const Claim& claim : state.claims) {
            refer_to(claim.members);
            refer_to(Members(claim.victims.begin(), claim.victims.end()));
        }
        out(state.reservations.copy().size());
        for (const Reservation& reservation : state.reservations) {
            refer_to(*reservation.ask);
            out(reservation.node->name, reservation.overdue, reservation.promised);
        }
        out(holds.size());
        for (const Hold* hold : holds) {
            refer_to(hold->members);
            out(hold->since);
        }
    }

    void save_leads() {
        for (const App* app : apps) {
            out(bool(app->lead.ask));
            if (!app->lead.ask) continue;
            refer_to(*app->lead.ask);
            lead_fields(out, app->lead);
            for_each_quota(*app, [&](const Quota& quota) {
                const bool keeps = quota.keeper == app->lead.ask;
                out(keeps);
                if (keeps) out(quota.kept);
            });
        }
    }

    void save_past_use() {
        const PastUseTable& table = state.past_use;
        out(state.nodes.peak_capacity, state.queues.turns, table.tick, table.ticked_at, table.by_owner.size());
        for (const auto& [owner, use] : table.by_owner) {
            out(owner, std::vector(use.slices.begin(), use.slices.end()));
            past_use_fields(out, use);
        }
        for (const auto& [_, queue] : state.queues.by_path) out(queue->is_spent);
    }

    void save_disruption_budgets() {
        out(budgets.size());
        for (const auto& [name, budget] : budgets) out(name, budget.set->filter.text, budget.allowed, budget.left);
    }

    void save_mix() {
        out(state.mix.counted(), state.mix.round_end(), state.mix.entries().size());
        for (const SizeMix::Entry& entry : state.mix.entries()) out(entry.size, entry.weight, entry.fresh);
    }

    // A plan made afresh could differ from the one in force, and a gang tried again could fit where it did not.
    void save_plans() {
        out(state.wakes.gains, state.wakes.neighbour_gains);
        for (const App* app : apps) out(app->tried_at, app->mending_tried_at);
        for (const Hold* hold : holds) {
            out(hold->tried_at, hold->start, hold->fair_position, hold->stands_since, hold->planned_at);
            out(hold->node_spare.size());
            for (const auto& [node, spare] : hold->node_spare) out(node->name, Row(spare).size(), spare);
            out(hold->quota_spare.size());
            for (const auto& [_, spare] : hold->quota_spare) out(cells(spare));
            if (!state.resources.device_columns().empty()) save_device_spare(*hold);
        }
    }

    // Victims that have gone are left out.
    void save_seats(const UnfinishedEviction::Try& each) {
        out(each.seats.size());
        std::span victims(each.victims);
        for (const auto& [member, node, count, broken_budgets, highest_priority] : each.seats) {
            refer_to(*member);
            out(node->name, std::ranges::count_if(victims.first(count), &UnfinishedEviction::Victim::still_runs),
                broken_budgets, highest_priority);
            for (const UnfinishedEviction::Victim& victim : victims.first(count)) {
                if (victim.still_runs()) refer_to(*victim.task);
            }
            victims = victims.subspan(count);
        }
    }

    void save_offers(const UnfinishedEviction::Try& each) {
        out(bool(each.next));
        if (!each.next) return;
        refer_to(*each.next);
        out(each.are_offers_its_own, each.open_offers.size());
        for (const UnfinishedEviction::Offer& offer : each.open_offers) {
            out(offer.node->name);
            offer_fields(out, offer);
        }
    }

    // Loose bounds on victims make for longer searches, and so for other slices.
    void save_bounds() {
        for (const auto& [_, queue] : state.queues.by_path)
            out(queue->largest_allocation, queue->least_parts, queue->lowest_running_priority);
    }

    void save_unfinished_plans() {
        for (const Hold* hold : holds) {
            out(hold->unfinished.has_value());
            if (hold->unfinished) forecast_fields(out, *hold->unfinished);
        }
        const UnfinishedEviction& eviction = state.unfinished_eviction;
        out(eviction.app_arrival, eviction.setbacks, bool(eviction.app));
        if (!eviction.app) return;
        eviction_fields(out, eviction);
        refer_to(*eviction.first);
        out(eviction.tries.size());
        for (const auto& [scope, each] : eviction.tries) {
            out(scope, each.has_failed, each.offers);
            save_seats(each);
            save_offers(each);
        }
    }

    void save_queues() {
        out(state.now, state.resources.names(), state.queues.by_path.size());
        for (const auto& [path, queue] : state.queues.by_path) {
            out(path, queue->is_leaf, queue->quota_deadline);
            queue_fields(out, *queue);
        }
    }

    const State& state;
    const std::vector<Hold*>& holds;
    const std::map<std::string, DisruptionBudget, std::less<>>& budgets;
    const std::vector<const App*> apps = all_applications(state);
    Writer out = {};
    Checkpoint::Linked linked = {};
};

}  // namespace

void Checkpoint::read(Placer&, size_t part, const std::vector<const Ask*>& asks) {
    std::vector<SavedAsk>& saved = replace(asks_, part);
    saved.reserve(asks.size());
    const Rules* rules = nullptr;
    std::shared_ptr<const std::string> rules_text;
    for (const Ask* ask : asks) {
        if (std::exchange(rules, ask->rules()) != rules)
            rules_text = rules ? std::make_shared<std::string>(rules->text) : nullptr;
        scratch_(ask->key, ask->shape->size, ask->shape->required_node,
                 ask->group ? std::string_view(*ask->group->name) : "", ask->selector() ? ask->selector()->text : "",
                 ask->shape->barred_nodes);
        ask_fields(scratch_, *ask);
        saved.push_back({ask->arrival, ask->slot, ask->app ? std::optional(ask->app->slot) : std::nullopt,
                         ask->state == AskState::kSwapping ? std::optional(ask->partner->slot) : std::nullopt,
                         scratch_.take_copy(), ask->constraints ? ask->constraints->labels : "", rules_text});
    }
}

void Checkpoint::read(Placer&, size_t part, const std::vector<const App*>& apps) {
    auto& saved = replace(apps_, part);
    for (const App* app : apps) {
        save_application(scratch_, *app);
        saved[app->slot % apps_in_part_] = scratch_.take_copy();
    }
}

void Checkpoint::read(Placer& placer, size_t part, const std::vector<const Node*>& nodes) {
    auto& saved = replace(nodes_, part);
    for (const Node* node : nodes) {
        SavedNode& own = saved[node->slot % nodes_in_part_];
        scratch_(node->name, node->labels, node->schedulable, Amount(node->capacity));
        own.fields = scratch_.take_copy();
        own.asks = slots_of(node->asks.copy());
        if (!placer.state.resources.device_columns().empty()) save_devices(scratch_, *node);
        scratch_(node->score, node->latest_start);
        own.usage = scratch_.take_copy();
    }
}

void Checkpoint::read_the_rest(Placer& placer) {
    placer.shapes.refresh_guards();
    placer.holds.plan();
    Saver saver{placer.state, placer.holds.all(), placer.shapes.neighbours().budgets()};
    app_order_ = slots_of(saver.apps);
    node_order_ = slots_of(placer.state.nodes.all());
    saver.save_queues();
    head_ = saver.take();
    saver.save_links();
    links_ = saver.take();
    timers_.reserve(placer.state.timers.entries().size());
    for (const Timers::Entry& timer : placer.state.timers.entries())
        timers_.push_back({timer.arrival, timer.due, slot_of_owner(timer), timer.kind});
    saver.out(placer.state.arrivals, placer.state.arrivals_examined, placer.state.decisions.sequence);
    counters_ = saver.take();
    saver.save_leads();
    saver.save_past_use();
    saver.save_disruption_budgets();
    saver.save_mix();
    saver.save_plans();
    saver.save_bounds();
    saver.save_unfinished_plans();
    tail_ = saver.take();
}

// Records are known by their slots until here, and in the checkpoint by their places in it.
Streams Checkpoint::take() {
    const auto ask_parts = std::move(asks_);
    const auto app_parts = std::move(apps_);
    const auto node_parts = std::move(nodes_);
    std::vector<const SavedAsk*> asks;
    for (const auto& part : ask_parts) {
        for (const SavedAsk& ask : part) asks.push_back(&ask);
    }
    if (!std::ranges::is_sorted(asks, {}, &SavedAsk::arrival)) std::ranges::sort(asks, {}, &SavedAsk::arrival);
    std::vector<uint32_t> ask_places(ask_parts.size() * asks_in_part_), app_places(app_parts.size() * apps_in_part_);
    for (uint32_t i = 0; i < asks.size(); ++i) ask_places[asks[i]->slot] = i;
    for (uint32_t i = 0; i < app_order_.size(); ++i) app_places[app_order_[i]] = i;

    Writer out;
    const auto append = [&](Linked& linked) {
        std::vector<int64_t>& numbers = linked.streams.numbers;
        for (const size_t at : linked.asks_at) numbers[at] = ask_places[numbers[at]];
        out.append(linked.streams);
    };
    const auto node_at = [&](uint32_t slot) -> const SavedNode& {
        return node_parts[slot / nodes_in_part_][slot % nodes_in_part_];
    };
    append(head_);
    out(node_order_.size());
    for (const uint32_t slot : node_order_) out.append(node_at(slot).fields);
    out(app_order_.size());
    for (const uint32_t slot : app_order_) out.append(app_parts[slot / apps_in_part_][slot % apps_in_part_]);
    out(asks.size());
    for (const SavedAsk* ask : asks) {
        out(ask->app ? app_places[*ask->app] + 1 : 0);
        out.append(ask->fields);
    }
    for (const uint32_t slot : node_order_) {
        out(node_at(slot).asks.size());
        for (const uint32_t ask : node_at(slot).asks) out(ask_places[ask]);
        out.append(node_at(slot).usage);
    }
    for (const SavedAsk* ask : asks) {
        if (ask->partner) out(ask_places[*ask->partner]);
    }
    append(links_);
    std::ranges::sort(timers_, {}, &SavedTimer::arrival);
    out(timers_.size());
    for (const auto& [_, due, owner, kind] : timers_)
        out(kind, due, kind == TimerKind::kSweep ? 0 : (is_for_an_ask(kind) ? ask_places : app_places)[owner]);
    append(counters_);
    std::unordered_map<std::string_view, size_t> written;  // equal rules are written once
    for (const SavedAsk* ask : asks) {
        const auto [entry, is_new] =
            written.try_emplace(ask->rules ? std::string_view(*ask->rules) : "", written.size());
        out(ask->labels, entry->second);
        if (is_new) out(entry->first);
    }
    append(tail_);
    return out.take();
}

}  // namespace yk
