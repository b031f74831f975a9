// Turns amounts by name into rows. A resource gets a column when it is first accepted, and loses it once unused.
#include "ledger/lifecycle.hpp"

namespace yk {

namespace {

void remap_rows(Ledger& ledger, const ColumnMap& columns) {
    State& state = ledger.state;
    const auto remap_row = [&](auto& row) { row.remap(columns); };
    const auto remap_app = [&](App& app) {
        app.each_row(remap_row);
        for (std::vector<double>& seconds : app.resource_seconds) remap(seconds, columns);
    };
    state.nodes.remap(columns);
    state.asks.sizes.remap(columns);
    state.asks.total.remap(columns);
    state.mix.remap(columns);
    state.events.remap(columns);
    state.decisions.remap(columns);
    for (const auto& [_, queue] : state.queues.by_path) {
        queue->each_row(remap_row);
        queue->ranked_pending.reset();
        queue->measure = -1;
        for (App& app : queue->apps) remap_app(app);
    }
    for (App& app : state.apps.finished) remap_app(app);
    for (auto& [_, use] : state.past_use.by_owner) use.remap(columns);
    for (auto& [column, _] : state.weights)
        column = static_cast<uint32_t>(std::ranges::find(columns, static_cast<int>(column), &NewColumn::from) -
                                       columns.begin());
    for (Hold* hold : ledger.placer.holds.all()) hold->total.remap(columns);
    ledger.placer.shapes.remap(columns);
    ledger.placer.shapes.refresh_devices(state.asks);
    ledger.overdue.largest.remap(columns);
}

// Rare, so it may touch everything.
void lay_out(Ledger& ledger, Names names) {
    ResourceNames& resources = ledger.state.resources;
    ColumnMap columns;
    for (const std::string& name : names) columns.push_back(resources.find(name));
    const size_t old_width = resources.width(), old_count = resources.count();
    resources.assign(std::move(names));
    columns.resize(resources.width(), ResourceNames::kUnknown);
    if (resources.width() != old_width || resources.count() < old_count) remap_rows(ledger, columns);
    rebuild(ledger);
}

// No node has ever had it.
bool is_made_up(const State& state, size_t r) { return state.nodes.peak_capacity[r] == 0; }

void free_columns(Ledger& ledger, bool only_made_up) {
    const State& state = ledger.state;
    const std::set<std::string> used = resources_in_use(state);
    Names kept;
    for (size_t r = 0; r < state.resources.count(); ++r) {
        const std::string& name = state.resources.names()[r];
        if (used.contains(name) || (only_made_up && !is_made_up(state, r))) kept.push_back(name);
    }
    if (kept.size() < state.resources.count()) lay_out(ledger, std::move(kept));
}

Names unknown_names(const ResourceNames& resources, const NamedAmounts& amounts, bool zeros_too) {
    Names unknown;
    for (size_t i = 0; i < amounts.names.size(); ++i) {
        if ((zeros_too || amounts.values[i]) && resources.column_of(amounts, i) == ResourceNames::kUnknown &&
            !std::ranges::count(unknown, amounts.names[i]))
            unknown.push_back(amounts.names[i]);
    }
    return unknown;
}

}  // namespace

std::set<std::string> resources_in_use(const State& state) {
    std::set<std::string> used = state.configured_resources;
    const auto note = [&](const auto& row) {
        for (size_t r = 0; r < state.resources.count(); ++r) {
            if (row.names(r)) used.insert(state.resources.names()[r]);
        }
    };
    note(state.asks.total);
    note(state.nodes.total_capacity);
    for (const auto& [_, queue] : state.queues.by_path) {
        note(queue->guaranteed);
        note(queue->quota.maximum);
        for (const App& app : queue->apps) note(app.placeholder_ask);
    }
    return used;
}

void set_device_resources(Ledger& ledger, const Names& wanted) {
    State& state = ledger.state;
    ColumnMap columns(state.width());
    bool changes = false;
    for (int r = 0; std::cmp_less(r, state.resources.count()); ++r) {
        const bool is_wanted = std::ranges::count(wanted, state.resources.names()[r]);
        columns[r].from = r;
        if (is_wanted == state.resources.is_device(r)) continue;
        (is_wanted ? columns[r].times : columns[r].over) = kWholeDevice;
        changes = true;
    }
    if (!changes) return;
    state.resources.set_devices(wanted);
    remap_rows(ledger, columns);
    for (Node* node : state.nodes.all()) list_devices(ledger, *node);
    rebuild(ledger);
}

void free_unused_resources(Ledger& ledger) { free_columns(ledger, false); }

// Every row is as wide as all the columns, so typing errors would slow all scheduling for good.
void free_made_up_resources(Ledger& ledger) {
    constexpr size_t kTolerated = 8;
    const State& state = ledger.state;
    if (state.resources.count() < kTolerated + state.configured_resources.size()) return;
    size_t idle = 0;
    for (size_t r = 0; r < state.resources.count(); ++r)
        idle += is_made_up(state, r) && !state.asks.total[r] &&
                !state.configured_resources.contains(state.resources.names()[r]);
    if (idle >= kTolerated) free_columns(ledger, true);
}

// The columns that nodes once had go last, since past use and events may still tell of them.
void make_columns_for(Ledger& ledger, const NamedAmounts& amounts, bool zeros_too) {
    const ResourceNames& resources = ledger.state.resources;
    if (resources.count() + amounts.names.size() <= kMaxResources) [[likely]]
        return;
    for (const bool only_made_up : {true, false}) {
        if (resources.count() + unknown_names(resources, amounts, zeros_too).size() > kMaxResources)
            free_columns(ledger, only_made_up);
    }
}

void add_resources(Ledger& ledger, const NamedAmounts& amounts, bool zeros_too) {
    const Names unknown = unknown_names(ledger.state.resources, amounts, zeros_too);
    if (unknown.empty()) [[likely]]
        return;
    Names names = ledger.state.resources.names();
    names.insert(names.end(), unknown.begin(), unknown.end());
    lay_out(ledger, std::move(names));
}

Amount to_amount(Ledger& ledger, const NamedAmounts& amounts) {
    if (!ledger.state.resources.knows_all(amounts)) add_resources(ledger, amounts, false);
    return ledger.state.resources.known_part<Amount>(amounts);
}

Limit to_limit(Ledger& ledger, const NamedAmounts& amounts) {
    add_resources(ledger, amounts, true);
    return ledger.state.resources.known_part<Limit>(amounts);
}

}  // namespace yk
