// Construction, look-ups and the passing of time.
#include "engine.hpp"

namespace yk {

Engine::Engine(const Options& options)
    : options_(options),
      checks_(options.strict),
      total_capacity_(kLanes),
      total_asked_(kLanes),
      largest_overdue_(kLanes),
      index_(free_, capacity_, resources_, options.vectorised),
      openings_(free_, capacity_, index_,
                [this](const Wait& wait, const Queue& queue) { return could_pass_hold(wait, queue); }),
      events_(options.event_capacity, now_) {}

Node* Engine::find_node(std::string_view name) const {
    return node_names_.find(nodes_, hash_name(name), [&](const Node& node) { return node.name == name; });
}

App* Engine::find_app(std::string_view name) const {
    return app_names_.find(apps_, hash_name(name), [&](const App& app) { return app.name == name; });
}

Ask* Engine::find_ask(const App* app, std::string_view key) const {
    return ask_names_.find(asks_, hash_key(app, key), [&](const Ask& ask) { return ask.app == app && ask.key == key; });
}

void Engine::advance(Time now) {
    now = std::min(now, kNever - 1);
    while (timers_.next_due() <= now) {
        const Timers::Entry timer = timers_.pop();
        now_ = std::max(now_, timer.due);
        fire(timer);
    }
    now_ = std::max(now_, now);
}

void Engine::fire(const Timers::Entry& timer) {
    switch (timer.kind) {
        case TimerKind::kWakeAsk:
            return wake(*static_cast<Ask*>(timer.owner));
        case TimerKind::kBackoff:
            return wake(*static_cast<App*>(timer.owner), kOrdinaryPass);
        case TimerKind::kAppState:
            return on_state_timer(*static_cast<App*>(timer.owner));
        case TimerKind::kPlaceholders:
            return on_placeholder_timeout(*static_cast<App*>(timer.owner));
        case TimerKind::kReservation: {
            auto& reservation = *static_cast<Reservation*>(timer.owner);
            reservation.overdue = overdue_at_risk_ = true;
            return wake(reservation.at_home);
        }
        case TimerKind::kSweep:
            return sweep(*root_);
    }
}

Time Engine::next_wakeup() const {
    const Time quota = quota_preemption_ && !quota_deadlines_.empty() ? quota_deadlines_.begin()->first : kNever;
    return std::min(timers_.next_due(), quota);
}

// The partition has left the configuration. Its last decisions release everything.
void Engine::close() {
    for (const auto& [_, queue] : queues_by_path_) {
        while (App* app = queue->apps.front()) remove_application(app->name);
    }
    while (!nodes_by_name_.empty()) remove_node(nodes_by_name_.begin()->first);
    closed_ = true;
}

}  // namespace yk
