#include "inspect/report.hpp"

#include <charconv>

#include "base/columns.hpp"
#include "placement/constraints/selectors.hpp"
#include "placement/node_search.hpp"

namespace yk {

namespace {

template <class Map>
auto values_of(const Map& map) {
    std::vector<const std::remove_pointer_t<typename Map::mapped_type>*> values;
    for (const auto& [_, value] : map) values.push_back(value);
    return values;
}

std::string_view limited_group(const App& app) { return app.group ? std::string_view(*app.group) : ""; }

std::vector<const App*> live_applications(const State& state) {
    std::vector<const App*> apps;
    for (const auto& [_, queue] : state.queues.by_path) {
        for (const App& app : queue->apps) apps.push_back(&app);
    }
    return apps;
}

}  // namespace

const App* latest_application(const State& state, std::string_view name) {
    const App* app = state.apps.find(name);
    for (const App* old = state.apps.finished.back(); old && !app; old = old->in_queue.previous) {
        if (old->name == name) app = old;
    }
    return app;
}

std::vector<const App*> all_applications(const State& state) {
    std::vector<const App*> apps = live_applications(state);
    for (const App& app : state.apps.finished) apps.push_back(&app);
    return apps;
}

Table describe(const State& state, const std::vector<const Node*>& nodes) {
    std::string text;
    const auto devices = [&](const Node& node) -> std::string_view {
        text.clear();
        node.for_each_device(kAnyDevice, [&](size_t i, const Device& device) {
            if (!device.present && device.free == kWholeDevice) return;
            char cells[64], *end = cells;
            for (const int number : {int{device.id}, device.free, int{device.healthy}, int{device.present}}) {
                *end++ = kEndOfItem;
                end = std::to_chars(end, end + 12, number).ptr;
            }
            *end++ = kEndOfItem;
            text.append(state.resources.names()[device.column]).append(cells, end - cells);
            if (!node.device_labels[i].empty()) text += pack_labels(node.device_labels[i]);
            text.push_back(kEndOfTerm);
        });
        return text;
    };
    const auto held_by_others = [&](const Node& node) {
        Amount total(node.capacity);
        subtract(total, node.usable);
        return total;
    };
    return Columns(nodes)
        .add<Texts>("name", &Node::name)
        .add<Amounts>("capacity", &Node::capacity)
        .add<Amounts>("free", &Node::free)
        .add<Amounts>("foreign", held_by_others)
        .add<Numbers>("drained", [](const Node& node) { return !node.schedulable; })
        .add<Texts>("labels", [](const Node& node) { return pack_labels(node.labels); })
        .add<Numbers>("row", &Node::slot)
        .add<Texts>("devices", devices)
        .done();
}

Table describe(const State& state, const std::vector<const App*>& apps) {
    const size_t width = state.width();
    struct Totals {
        Amount pending;
        std::array<std::vector<double>, 3> seconds;
    };
    std::unordered_map<const App*, Totals> totals;
    for (const App* app : apps) {
        Totals& total = totals[app] = {Amount(width), app->resource_seconds};
        for (std::vector<double>& seconds : total.seconds) seconds.resize(width);
        for (const Ask& ask : app->asks) {
            if (ask.state == AskState::kPending) add(total.pending, ask.size());
            if (ask.allocated()) add_resource_seconds(ask, state.now, total.seconds[usage_of(ask)]);
        }
    }
    const auto seconds_of = [&](Usage usage) {
        return [&, usage](const App& app) -> std::span<const double> { return totals[&app].seconds[usage]; };
    };
    const auto groups = [](const App& app) {
        std::string text;
        for (const std::string& group : app.groups) text += group + kEndOfItem;
        return text;
    };
    const auto item = [](auto number) { return std::to_string(static_cast<int64_t>(number)) + kEndOfItem; };
    const auto history = [&](const App& app) {
        std::string text;
        for (const auto& [entered, time] : app.history) text += item(entered) + item(time);
        return text;
    };
    const auto task_groups = [&](const App& app) {
        std::string text;
        for (const auto& [name, record] : app.placeholder_records) {
            text += name + kEndOfItem + item(record.asked) + item(record.replaced) + item(record.timed_out);
            for (size_t r = 0; r < state.resources.count(); ++r) text += item(record.size[r]);
        }
        return text;
    };
    return Columns(apps)
        .add<Texts>("name", &App::name)
        .add<Texts>("queue", &App::queue_path)
        .add<Texts>("user", &App::user)
        .add<Texts>("groups", groups)
        .add<Numbers>("state", [](const App& app) { return static_cast<int64_t>(app.state); })
        .add<Numbers>("submitted_ns", &App::submitted)
        .add<Amounts>("allocated", &App::allocated)
        .add<Amounts>("placeholders", &App::placeholder_allocated)
        .add<Amounts>("pending", [&](const App& app) -> Row { return totals[&app].pending; })
        .add<Reals>("resource_seconds", seconds_of(kUsed))
        .add<Reals>("preempted_resource_seconds", seconds_of(kPreemptedUsage))
        .add<Reals>("placeholder_resource_seconds", seconds_of(kPlaceholderUsage))
        .add<Texts>("rejection", &App::rejection)
        .add<Texts>("limited_group", limited_group)
        .add<Numbers>(
            "backoff_until_ns",
            [&](const App& app) { return app.backoff_timer.running() ? state.timers.due(app.backoff_timer) : kNever; })
        .add<Numbers>("priority", &App::priority)
        .add<Numbers>("min_members", &App::min_members)
        .add<Amounts>("peak", &App::peak)
        .add<Texts>("history", history)
        .add<Texts>("task_groups", task_groups)
        .add<Numbers>("paused", &App::paused)
        .add<Texts>("required_topology", &App::required_topology)
        .add<Texts>("preferred_topology", &App::preferred_topology)
        .done();
}

std::array<Table, 6> report_narrow_snapshot(Placer& placer, std::string_view app_name, std::string_view node_name) {
    const State& state = placer.state;
    std::vector<const Node*> nodes;
    std::vector<const App*> apps;
    std::vector<const Ask*> asks;
    if (const App* app = app_name.empty() ? nullptr : latest_application(state, app_name)) {
        apps.push_back(app);
        for (const Ask& ask : app->asks) asks.push_back(&ask);
    } else if (const Node* node = state.nodes.find(node_name)) {
        nodes.push_back(node);
        for (const Ask& ask : node->asks) asks.push_back(&ask);
    }
    return {describe(state, nodes),   report_queues(state),        describe(state, apps),
            report_asks(state, asks), report_reservations(placer), Table{}};
}

Table report_nodes(const State& state) {
    return describe(state, std::vector<const Node*>(state.nodes.all().begin(), state.nodes.all().end()));
}

Table report_queues(const State& state) {
    const auto allocated = [&](const Queue& queue) {
        Amount total = queue.quota.used;
        subtract(total, queue.quota.claimed);
        return total;
    };
    return Columns(values_of(state.queues.by_path))
        .add<Texts>("path", &Queue::path)
        .add<Numbers>("is_leaf", &Queue::is_leaf)
        .add<Numbers>("dynamic", &Queue::dynamic)
        .add<Numbers>("draining", &Queue::draining)
        .add<Amounts>("allocated", allocated)
        .add<Amounts>("pending", &Queue::pending)
        .add<Amounts>("preempting", &Queue::preempting)
        .add<Amounts>("guaranteed", &Queue::guaranteed)
        .add<Amounts>("maximum", [](const Queue& queue) -> Row { return queue.quota.maximum; })
        .add<Numbers>("running_applications", [](const Queue& queue) { return queue.quota.applications; })
        .add<Numbers>("max_applications", [](const Queue& queue) { return queue.quota.max_applications; })
        .add<Numbers>("priority", &Queue::priority)
        .add<Numbers>("started_total", &Queue::started_total)
        .add<Numbers>("ended_total", &Queue::ended_total)
        .add<Numbers>("out_of_budget", &Queue::is_spent)
        .done();
}

Table report_application(const State& state, std::string_view name) {
    const App* app = latest_application(state, name);
    return describe(state, app ? std::vector{app} : std::vector<const App*>{});
}

Table report_standings(const State& state) {
    return Columns(all_applications(state))
        .add<Texts>("name", &App::name)
        .add<Texts>("queue", &App::queue_path)
        .add<Texts>("user", &App::user)
        .add<Numbers>("state", [](const App& app) { return static_cast<int64_t>(app.state); })
        .add<Texts>("limited_group", limited_group)
        .add<Numbers>("counted_by_queue", &App::counted_by_queue)
        .add<Numbers>("counted_by_limits", &App::counted_by_limits)
        .done();
}

Table report_asks(const State& state, const std::vector<const Ask*>& asks) {
    return Columns(asks)
        .add<Texts>("app", [](const Ask& ask) { return text_of(ask.app, &App::name); })
        .add<Texts>("key", &Ask::key)
        .add<Numbers>("state", [](const Ask& ask) { return static_cast<int64_t>(ask.state); })
        .add<Texts>("node", [](const Ask& ask) { return text_of(ask.node, &Node::name); })
        .add<Amounts>("resources", &Ask::size)
        .add<Numbers>("priority", &Ask::priority)
        .add<Numbers>("placeholder", &Ask::placeholder)
        .add<Texts>("task_group", [](const Ask& ask) { return ask.group ? std::string_view(*ask.group->name) : ""; })
        .add<Numbers>("originator", &Ask::originator)
        .add<Texts>("required_node", [](const Ask& ask) -> std::string_view { return ask.shape->required_node; })
        .add<Texts>("node_selector", [](const Ask& ask) { return ask.selector() ? ask.selector()->text : ""; })
        .add<Numbers>("release_reason", [](const Ask& ask) { return static_cast<int64_t>(ask.reason); })
        .add<Numbers>("examined", [&](const Ask& ask) { return ask.arrival < state.arrivals_examined; })
        .add<Numbers>("has_preempted", &Ask::has_preempted)
        .add<Numbers>("replaced_placeholder", &Ask::replaced_placeholder)
        .add<Numbers>("created_ns", &Ask::created)
        .add<Numbers>("started_ns", [](const Ask& ask) { return ask.allocated() ? ask.since : kNever; })
        .add<Numbers>("expected_end_ns", [](const Ask& ask) { return ask.allocated() ? ask.ends : kNever; })
        .add<Numbers>("row", &Ask::slot)
        .add<Texts>("devices", [&](const Ask& ask) { return device_ids(ask, state.resources); })
        .done();
}

Table report_reservations(Placer& placer) {
    std::vector<std::pair<const Ask*, const Node*>> kept;
    for (const Reservation& reservation : placer.state.reservations)
        kept.emplace_back(reservation.ask, reservation.node);
    if (placer.state.policy.native) {
        placer.shapes.refresh_guards();
        placer.holds.plan();
        for (const Hold* hold : placer.holds.all()) {
            const size_t first = kept.size();
            for (const auto& [node, _] : hold->node_spare) kept.emplace_back(hold->members[0], node);
            std::ranges::sort(kept.begin() + first, kept.end(), {},
                              [](const auto& entry) { return std::string_view(entry.second->name); });
        }
    }
    RowWriter<Texts, Texts, Texts> rows;
    for (const auto& [ask, node] : kept) rows.append(ask->app->name, ask->key, node->name);
    return rows.take({"app", "key", "node"});
}

Table report_past_use(const State& state) {
    RowWriter<Texts, Texts, Numbers, Numbers, Reals, Reals> rows;
    for (const auto& [owner, use] : state.past_use.by_owner)
        rows.append(owner.first, owner.second, use.half_life, use.period, use.faded(state.now), use.spent(state.now));
    return rows.take({"queue", "user", "half_life_ns", "period_ns", "faded", "spent"});
}

Table report_disruption_budgets(Placer& placer) {
    RowWriter<Texts, Numbers, Numbers> rows;
    for (const auto& [name, budget] : placer.shapes.neighbours().budgets())
        rows.append(name, budget.allowed, budget.left);
    return rows.take({"name", "allowed", "left"});
}

}  // namespace yk
