#include "report.hpp"

#include <functional>

namespace yk {

namespace {

// Builds a table a column at a time from a list of records.
template <class Record>
class Columns {
  public:
    explicit Columns(const std::vector<const Record*>& records) : records_(records) { table_.rows = records.size(); }

    template <class Kind, class Get>
    Columns& add(const char* name, Get get) {
        Kind& column = table_.add<Kind>(name);
        for (const Record* record : records_) column.push_back(std::invoke(get, *record));
        return *this;
    }
    Table done() { return std::move(table_); }

  private:
    const std::vector<const Record*>& records_;
    Table table_;
};

template <class Map>
auto values_of(const Map& map) {
    std::vector<const std::remove_pointer_t<typename Map::mapped_type>*> values;
    for (const auto& [_, value] : map) values.push_back(value);
    return values;
}

std::string_view name_of(const Node* node) { return node ? std::string_view(node->name) : ""; }

struct UsageRow {
    bool is_group;
    std::string_view name;
    const Queue* queue;
    Amount allocated;
    int64_t applications;
    const LimitRule* rule;
};

}  // namespace

Table Reporter::nodes() const {
    const auto held_by_others = [&](const Node& node) {
        Amount total(engine_.capacity_[node.slot]);
        subtract(total, engine_.usable_[node.slot]);
        return total;
    };
    const auto labels = [](const Node& node) {
        std::string text;
        for (const auto& [name, value] : node.labels) text += name + kEndOfItem + value + kEndOfItem;
        return text;
    };
    return Columns(values_of(engine_.nodes_by_name_))
        .add<Texts>("name", &Node::name)
        .add<Amounts>("capacity", [&](const Node& node) -> Row { return engine_.capacity_[node.slot]; })
        .add<Amounts>("free", [&](const Node& node) -> Row { return engine_.free_[node.slot]; })
        .add<Amounts>("foreign", held_by_others)
        .add<Numbers>("drained", [](const Node& node) { return !node.schedulable; })
        .add<Texts>("labels", labels)
        .add<Numbers>("row", &Node::slot)
        .done();
}

Table Reporter::queues() const {
    const auto allocated = [&](const Queue& queue) {
        Amount total = queue.quota.used;
        for (const App* app : engine_.holding_apps_) {
            if (app->queue->is_within(queue)) subtract(total, app->held);
        }
        return total;
    };
    return Columns(values_of(engine_.queues_by_path_))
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
        .done();
}

std::vector<const App*> Reporter::live_applications() const {
    std::vector<const App*> apps;
    for (const auto& [_, queue] : engine_.queues_by_path_) {
        for (const App& app : queue->apps) apps.push_back(&app);
    }
    return apps;
}

Table Reporter::applications() const {
    std::vector<const App*> apps = live_applications();
    for (const App& app : engine_.finished_) apps.push_back(&app);
    return describe(apps);
}

Table Reporter::application(std::string_view name) const {
    const App* app = engine_.find_app(name);
    for (const App* old = engine_.finished_.back(); old && !app; old = old->in_queue.previous) {
        if (old->name == name) app = old;
    }
    return describe(app ? std::vector{app} : std::vector<const App*>{});
}

Table Reporter::describe(const std::vector<const App*>& apps) const {
    const size_t width = engine_.width();
    const auto total_of = [&](auto counts) {
        return [=, this](const App& app) {
            Amount total(width);
            for (const Ask& ask : app.asks) {
                if (counts(ask)) add(total, engine_.size_of(ask));
            }
            return total;
        };
    };
    const auto seconds_of = [&](Usage usage) {
        return [=, this](const App& app) {
            std::vector<double> total = app.resource_seconds[usage];
            total.resize(width);
            for (const Ask& ask : app.asks) {
                if (ask.allocated() && usage_of(ask) == usage) engine_.add_resource_seconds(ask, total);
            }
            return total;
        };
    };
    const auto groups = [](const App& app) {
        std::string text;
        for (const std::string& group : app.groups) text += group + kEndOfItem;
        return text;
    };
    const auto widened = [&](Amount amount) { return amount.widen(width), amount; };
    const auto item = [](auto number) { return std::to_string(static_cast<int64_t>(number)) + kEndOfItem; };
    const auto history = [&](const App& app) {
        std::string text;
        for (const auto& [state, time] : app.history) text += item(state) + item(time);
        return text;
    };
    const auto task_groups = [&](const App& app) {
        std::string text;
        for (const auto& [name, record] : app.placeholder_records) {
            text += name + kEndOfItem + item(record.asked) + item(record.replaced) + item(record.timed_out);
            const Amount size = widened(record.size);
            for (size_t r = 0; r < engine_.resources_.count(); ++r) text += item(size[r]);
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
        .add<Amounts>("allocated", total_of([](const Ask& ask) { return ask.allocated() && !ask.placeholder; }))
        .add<Amounts>("placeholders", total_of([](const Ask& ask) { return ask.allocated() && ask.placeholder; }))
        .add<Amounts>("pending", total_of([](const Ask& ask) { return ask.state == AskState::kPending; }))
        .add<Reals>("resource_seconds", seconds_of(kUsed))
        .add<Reals>("preempted_resource_seconds", seconds_of(kPreemptedUsage))
        .add<Reals>("placeholder_resource_seconds", seconds_of(kPlaceholderUsage))
        .add<Texts>("rejection", &App::rejection)
        .add<Texts>("limited_group", [](const App& app) { return app.group ? std::string_view(*app.group) : ""; })
        .add<Numbers>("priority", &App::priority)
        .add<Numbers>("min_members", &App::min_members)
        .add<Amounts>("peak", [&](const App& app) { return widened(app.peak); })
        .add<Texts>("history", history)
        .add<Texts>("task_groups", task_groups)
        .done();
}

Table Reporter::asks() const {
    std::vector<const Ask*> asks;
    for (uint32_t slot = 0; slot < engine_.asks_.slots(); ++slot) {
        if (engine_.asks_[slot].state != AskState::kGone) asks.push_back(&engine_.asks_[slot]);
    }
    return describe(asks);
}

Table Reporter::describe(const std::vector<const Ask*>& asks) const {
    return Columns(asks)
        .add<Texts>("app", [](const Ask& ask) { return ask.app ? std::string_view(ask.app->name) : ""; })
        .add<Texts>("key", &Ask::key)
        .add<Numbers>("state", [](const Ask& ask) { return static_cast<int64_t>(ask.state); })
        .add<Texts>("node", [](const Ask& ask) { return name_of(ask.node); })
        .add<Amounts>("resources", [&](const Ask& ask) { return engine_.size_of(ask); })
        .add<Numbers>("priority", &Ask::priority)
        .add<Numbers>("placeholder", [](const Ask& ask) { return bool(ask.placeholder); })
        .add<Texts>("task_group", [](const Ask& ask) { return ask.group ? std::string_view(*ask.group->name) : ""; })
        .add<Numbers>("originator", [](const Ask& ask) { return bool(ask.originator); })
        .add<Texts>(
            "required_node",
            [](const Ask& ask) { return ask.constraints ? std::string_view(ask.constraints->required_node) : ""; })
        .add<Numbers>("release_reason", [](const Ask& ask) { return static_cast<int64_t>(ask.reason); })
        .add<Numbers>("created_ns", &Ask::created)
        .add<Numbers>("started_ns", [](const Ask& ask) { return ask.allocated() ? ask.since : kNever; })
        .add<Numbers>("expected_end_ns", [](const Ask& ask) { return ask.allocated() ? ask.ends : kNever; })
        .add<Numbers>("row", &Ask::slot)
        .done();
}

Table Reporter::reservations() const {
    std::vector<const Ask*> asks;
    for (const Reservation& reservation : engine_.reservations_) asks.push_back(reservation.ask);
    return Columns(asks)
        .add<Texts>("app", [](const Ask& ask) -> std::string_view { return ask.app->name; })
        .add<Texts>("key", &Ask::key)
        .add<Texts>("node", [](const Ask& ask) { return name_of(ask.reservation->node); })
        .done();
}

Table Reporter::usage() const {
    std::map<std::tuple<bool, std::string_view, std::string_view>, UsageRow> totals;
    const auto count = [&](const App& app, bool is_group, std::string_view name) {
        for (const Queue* queue = app.queue; queue; queue = queue->parent) {
            const UsageRow blank{is_group, name, queue, Amount(engine_.width()), 0, queue->limit_for(is_group, name)};
            UsageRow& row = totals.try_emplace({is_group, name, queue->path}, blank).first->second;
            add(row.allocated, app.allocated);
            add(row.allocated, app.placeholder_allocated);
            row.applications += app.counted_by_limits;
        }
    };
    for (const App* app : live_applications()) {
        if (!app->counted_by_limits && app->placeholders == 0) continue;
        count(*app, false, app->user);
        if (app->group) count(*app, true, *app->group);
    }
    std::vector<const UsageRow*> rows;
    for (const auto& [_, row] : totals) rows.push_back(&row);
    return Columns(rows)
        .add<Texts>("name", &UsageRow::name)
        .add<Numbers>("is_group", &UsageRow::is_group)
        .add<Texts>("queue", [](const UsageRow& row) -> std::string_view { return row.queue->path; })
        .add<Amounts>("allocated", &UsageRow::allocated)
        .add<Numbers>("running_applications", &UsageRow::applications)
        .add<Amounts>("maximum",
                      [&](const UsageRow& row) { return row.rule ? row.rule->maximum : Limit(engine_.width()); })
        .add<Numbers>("max_applications", [](const UsageRow& row) { return row.rule ? row.rule->max_applications : 0; })
        .done();
}

}  // namespace yk
