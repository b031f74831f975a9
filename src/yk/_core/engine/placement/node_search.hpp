// Finds the node for an ask.
#pragma once

#include "placement/clearable_room.hpp"
#include "placement/holds.hpp"
#include "placement/node_index.hpp"
#include "placement/score.hpp"
#include "placement/shapes.hpp"
#include "placement/topology/places.hpp"
#include "placement/waste/waste_index.hpp"

namespace yk {

// What placing needs besides the state. Whoever is handed it can ask and suppose, but not decide.
struct Placer {
    explicit Placer(State& given)
        : state(given),
          shapes(given),
          index(given.nodes, given.resources, given.options.vectorised),
          holds(given, index),
          places(given) {}

    // Brings up to date what is worked out lazily. Call before searching.
    void refresh() {
        shapes.refresh_guards();
        index.refresh();
    }
    // Call after any change to a node.
    void note_change(Node& node) {
        state.nodes.touch(node);
        index.update(node);
        places.note_change(node);
        clearable.note_change(node);
        state.nodes.changes.note(node);
    }
    // For placements that later searches must see. Holds plan when first needed, which must not be in the middle.
    Transaction begin() {
        holds.plan();
        return Transaction();
    }
    // The ask on a node that it has been given, with the devices that it gets there.
    Placement on(Ask& ask, Node& node) {
        return {&ask, &node, ask.shape->needs_devices ? devices_for(ask, node) : DeviceSet()};
    }
    DeviceSet devices_for(const Ask& ask, const Node& node);
    void suppose_placed(Transaction& transaction, Ask& ask, Node& node);
    // Keeps the node in its place in the index, through what `change` supposes of it and back.
    template <class Change>
    void suppose_on(Transaction& transaction, Node& node, Change change) {
        transaction.on_roll_back([this, &node, old = node.score] {
            node.score = old;
            note_change(node);
        });
        change();
        node.score = score(state, node);
        note_change(node);
        state.budget.spend(1);
    }

    State& state;
    Shapes shapes;
    NodeIndex index;
    Holds holds;
    PlacesCache places;
    ClearableRoom clearable{state};
    Valuer valuer{state};
    WasteIndex waste_index{state, valuer};
};

struct Found {
    bool is_kept_out() const { return !node && refused_by_hold; }

    Node* node = nullptr;
    bool refused_by_hold = false;  // there is room, but only what a hold counts on
};

bool has_room(Placer& placer, const Shape& shape);
// Of the nodes that take the shape, the first in score order or the one where it wastes least. Drained ones come last.
Node* find_room(Placer& placer, const Shape& shape, const NodeFilter* filter = nullptr);
// The same, but no node on which the ask would delay a hold.
Found find_node(Placer& placer, Ask& ask);
Found find_node_instead_of(Placer& placer, Ask& task, Ask& placeholder);
Node* find_node_to_reserve(Placer& placer, const Shape& shape);
// Null if it could never run there. The node may be drained: what must run on a node runs there regardless.
Node* usable_required_node(const State& state, const Shape& shape);

// The plain way, for the audit and for tests to hold the index against.
Node* scan_for_room(const State& state, const Shape& shape, const NodeFilter* filter);
Node* scan_to_reserve(const State& state, const Shape& shape);

}  // namespace yk
