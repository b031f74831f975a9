// Breaks the engine on purpose and reaches guards that no caller can, so that tests can show the checks at work.
#pragma once

#include "engine.hpp"

namespace yk {

class Saboteur {
  public:
    // Whether the act took effect.
    static bool commit(Engine& engine, std::string_view act, std::string_view app, std::string_view key,
                       std::string_view node_name) {
        Ask* ask = engine.find_ask(engine.find_app(app), key);
        Node* node = engine.find_node(node_name);
        if (!ask || !ask->app || !node) return false;
        if (act == "reserve") return engine.reserve(*ask, *node);
        if (act == "unreserve") {
            const bool was_reserved = ask->reservation;
            engine.unreserve(*ask);
            if (was_reserved) engine.wake(*ask);
            return was_reserved;
        }
        if (act == "list") {
            engine.wake(*ask);
        } else if (act == "park") {
            ask->app->pending.sleep(*ask, Wait(engine.width()), engine.openings_.now());
        } else if (act == "overcharge_node") {
            subtract(engine.free_[node->slot], engine.size_of(*ask));
        } else if (act == "overcharge_queue") {
            add(ask->app->queue->quota.used, engine.size_of(*ask));
        } else {
            return false;
        }
        return true;
    }
};

}  // namespace yk
