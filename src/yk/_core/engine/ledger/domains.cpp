// Keeps the nodes in their domains, and each application that requires one domain confined to that of its tasks.
#include "ledger/lifecycle.hpp"
#include "queueing/ranking.hpp"

namespace yk {

namespace {

void reshape_asks(Ledger& ledger, App& app) {
    for (Ask& ask : app.asks) {
        ledger.placer.shapes.refresh(ask);
        if (!ask.reservation) continue;
        const bool may_keep = ask.requires_node() || !app.has_yet_to_choose_a_domain();
        if (!may_keep || !is_selected(*ask.shape, *ask.reservation->node)) ledger.displace(*ask.reservation);
    }
    app.pending.wake_all();
    app.attempts.wake_all();
    note_change(ledger.state, app);
    if (app.queue->hold && app.queue->hold->app == &app) ledger.state.wakes.note_gain();
}

void settle(Ledger& ledger, App& app) {
    GangTopology& gang = *app.topology;
    if (const Domain* home = gang.home(); std::exchange(gang.confinement.domain, home) != home)
        reshape_asks(ledger, app);
}

}  // namespace

void Ledger::book_domain(App& app, const Node& node, Sign sign) {
    GangTopology& gang = *app.topology;
    gang.count(*node.domain, sign);
    // A look at all its domains is needless where the home gains a task, or keeps most of them.
    const Domain* home = gang.confinement.domain;
    const bool stays =
        home && node.domain->at(home->depth) == home && (sign == kCharge || 2 * gang.tasks_in(*home) > gang.counted);
    if (gang.confinement.depth && !stays) settle(*this, app);
}

// The old domain goes last, once nobody is confined to it.
void move_to_its_domain(Ledger& ledger, Node& node) {
    Topology& topology = ledger.state.nodes.topology;
    if (topology.is_labelled_for(*node.domain, node.labels)) return;
    Domain& old = *std::exchange(node.domain, &topology.enter(node.labels));
    Members tasks = node.asks.copy();
    std::erase_if(tasks, [](const Ask* task) { return !task->app || !task->app->topology; });
    for (const Ask* task : tasks) {
        task->app->topology->count(old, kRefund);
        task->app->topology->count(*node.domain, kCharge);
    }
    for (const Ask* task : tasks) settle(ledger, *task->app);
    topology.leave(old);
}

void set_topology(Ledger& ledger, const std::vector<std::string>& levels) {
    State& state = ledger.state;
    if (levels == state.nodes.topology.levels()) return;
    const auto old_tree = state.nodes.topology.set_levels(levels);
    for (Node* node : state.nodes.all()) node->domain = &state.nodes.topology.enter(node->labels);
    for (const auto& [_, queue] : state.queues.by_path) {
        for (App& app : queue->apps) {
            if (!app.topology) continue;
            app.topology->resolve(state.nodes.topology);
            for (const Ask& ask : app.asks) {
                if (ask.node) app.topology->count(*ask.node->domain, kCharge);
            }
            app.topology->confinement.domain = app.topology->home();
            reshape_asks(ledger, app);
        }
    }
}

}  // namespace yk
