#include "inspect/snapshot.hpp"

#include "inspect/report.hpp"

namespace yk {

namespace {

// The rows of a part that follow one another in the joined table.
struct Run {
    size_t part, first, rows;
};

void append(Numbers& to, const Numbers& from, const Run& run) {
    std::copy_n(from.data() + run.first, run.rows, to.extend(run.rows));
}

template <class Cell>
void append(Grid<Cell>& to, const Grid<Cell>& from, const Run& run) {
    for (size_t row = run.first; row < run.first + run.rows; ++row)
        to.push_back({from.cells.data() + row * from.width, from.width});
}

void append(Texts& to, const Texts& from, const Run& run) {
    std::string_view rest(from.bytes.data(), from.bytes.size());
    for (size_t row = 0; row < run.first; ++row) take_until(rest, kEndOfRow);
    const char* start = rest.data();
    for (size_t row = 0; row < run.rows; ++row) take_until(rest, kEndOfRow);
    std::copy(start, rest.data(), to.bytes.extend(rest.data() - start));
}

}  // namespace

void Snapshot::read(Placer& placer, size_t part, const std::vector<const Ask*>& all) {
    std::vector<const Ask*> asks = all;
    if (!only_app_.empty())
        std::erase_if(asks, [&](const Ask* ask) { return text_of(ask->app, &App::name) != only_app_; });
    Part& own = replace(asks_, part) = {report_asks(placer.state, asks), slots_of(asks), {}, {}};
    for (const Ask* ask : asks) own.arrivals.push_back(ask->arrival);
}

void Snapshot::read(Placer& placer, size_t part, const std::vector<const App*>& all) {
    std::vector<const App*> apps = all;
    if (!only_app_.empty()) std::erase_if(apps, [&](const App* app) { return app->name != only_app_; });
    const State& state = placer.state;
    Part& own = replace(apps_, part) = {describe(state, apps), slots_of(apps), {}, {}, state.now};
    for (const App* app : apps) {
        std::array<Amount, 3>& held = own.held.emplace_back();
        held.fill(Amount(state.width()));
        for (const Ask& ask : app->asks) {
            if (ask.allocated()) add(held[usage_of(ask)], ask.size());
        }
    }
}

void Snapshot::read(Placer& placer, size_t part, const std::vector<const Node*>& nodes) {
    if (only_app_.empty()) replace(nodes_, part) = {describe(placer.state, nodes), slots_of(nodes), {}, {}};
}

void Snapshot::read_the_rest(Placer& placer) {
    const State& state = placer.state;
    time = state.now;
    resources = state.resources.shared_names();
    arrivals_examined_ = state.arrivals_examined;
    queues_ = report_queues(state);
    reservations_ = report_reservations(placer);
    if (only_app_.empty()) {
        app_order_ = slots_of(all_applications(state));
        node_order_ = slots_of(state.nodes.all());
        usage_ = UsageCopy(state);
    } else if (const App* app = latest_application(state, only_app_)) {
        app_order_ = {app->slot};
    }
}

// By slot, but those of one application as they arrived.
std::vector<uint32_t> Snapshot::ask_order() const {
    std::vector<std::pair<uint64_t, uint32_t>> asks;
    for (const Part& part : asks_) {
        for (size_t i = 0; i < part.slots.size(); ++i) asks.emplace_back(part.arrivals[i], part.slots[i]);
    }
    if (!only_app_.empty()) std::ranges::sort(asks);
    std::vector<uint32_t> slots;
    for (const auto& [_, slot] : asks) slots.push_back(slot);
    return slots;
}

void Snapshot::bring_up_to_date() {
    for (Part& part : asks_) {
        int64_t* examined = std::get<Numbers>(*part.table.find("examined")).data();
        for (const uint64_t arrival : part.arrivals) *examined++ = arrival < arrivals_examined_;
    }
    constexpr const char* kColumns[] = {"resource_seconds", "preempted_resource_seconds",
                                        "placeholder_resource_seconds"};
    for (Part& part : apps_) {
        const double passed = static_cast<double>(time - part.read_at) / kSecond;
        for (const Usage usage : {kUsed, kPreemptedUsage, kPlaceholderUsage}) {
            double* seconds = std::get<Reals>(*part.table.find(kColumns[usage])).cells.data();
            for (const auto& held : part.held) {
                for (const int64_t amount : Row(held[usage])) *seconds++ += passed * static_cast<double>(amount);
            }
        }
    }
}

Table Snapshot::join(std::deque<Part> parts, uint32_t slots_in_part, const std::vector<uint32_t>& order) {
    std::vector<Run> runs;
    for (const uint32_t slot : order) {
        const std::vector<uint32_t>& slots = parts[slot / slots_in_part].slots;
        const Run run{slot / slots_in_part, static_cast<size_t>(std::ranges::lower_bound(slots, slot) - slots.begin()),
                      1};
        if (!runs.empty() && runs.back().part == run.part && runs.back().first + runs.back().rows == run.first) {
            ++runs.back().rows;
        } else {
            runs.push_back(run);
        }
    }
    Table joined;
    joined.rows = order.size();
    if (order.empty()) return joined;
    for (const auto& [name, column] : parts[0].table.columns)
        std::visit([&]<class Kind>(const Kind&) { joined.add<Kind>(name).reserve(order.size()); }, column);
    for (const Run& run : runs) {
        for (size_t i = 0; i < joined.columns.size(); ++i) {
            const Table::Column& from = parts[run.part].table.columns[i].second;
            std::visit([&]<class Kind>(Kind& to) { append(to, std::get<Kind>(from), run); }, joined.columns[i].second);
        }
    }
    return joined;
}

std::array<Table, 6> Snapshot::take() {
    bring_up_to_date();
    const std::vector<uint32_t> asks = ask_order();
    return {join(std::move(nodes_), nodes_in_part_, node_order_),
            std::move(queues_),
            join(std::move(apps_), apps_in_part_, app_order_),
            join(std::move(asks_), asks_in_part_, asks),
            std::move(reservations_),
            std::exchange(usage_, {}).sum()};
}

}  // namespace yk
