// Gives each ask its constraints and the shape that follows from them, and keeps it counted where it is.
#pragma once

#include "placement/constraints/neighbours.hpp"
#include "state/state.hpp"

namespace yk {

Presence presence_of(const Ask& ask);

class Shapes {
  public:
    explicit Shapes(State& state)
        : wakes_(state.wakes),
          resources_(state.resources),
          selectors_(state.nodes),
          neighbours_(selectors_, state.wakes, state.nodes) {}

    // Applies `edit` to the size or the named nodes, and works out the rest.
    template <class Edit>
    void reshape(Ask& ask, Edit edit) {
        ShapeKey key;
        if (ask.shape) key = *ask.shape;
        edit(key);
        intern(ask, key);
    }
    void refresh(Ask& ask) {
        reshape(ask, [](ShapeKey&) {});
    }
    void admit(Ask& ask, const AskRequest& request, Row size);
    void constrain(Ask& ask, std::string_view selector, const Traits& traits);
    void drop(Ask& ask);
    // Call when it may have moved, or changed its stage.
    void recount(Ask& ask) {
        if (ask.constraints) [[unlikely]]
            recount_constrained(ask);
    }

    // A change of labels is the one and then the other, which moves the node's tasks to other domains.
    void remove_node(Node& node);
    void add_node(Node& node);

    // Many guards can come or go in one command, so their tasks get new shapes only here. Call before testing
    // neighbours.
    void refresh_guards();
    void remap(const ColumnMap& columns);
    // Call once the resources have other columns, or other ones are made of devices.
    void refresh_devices(const AskTable& asks);
    // Shapes outlive their last ask until this, so a size stays valid throughout a command.
    void sweep();

    const Selectors& selectors() const { return selectors_; }
    // Among those that mind their neighbours and that some ask has.
    const Shape* with_serial(uint64_t serial) const {
        const auto found = by_serial_.find(serial);
        return found == by_serial_.end() ? nullptr : found->second;
    }

    const Neighbours& neighbours() const { return neighbours_; }
    Neighbours& neighbours() { return neighbours_; }

  private:
    struct Hash {
        using is_transparent = void;
        size_t operator()(const ShapeKey& key) const;
    };

    void drop_unused();
    void intern(Ask& ask, ShapeKey& key);
    void adopt(Ask& ask, const Shape& shape);
    void leave(const Shape& shape) {
        if (--shape.users > 0) return;
        unused_ += shape.weight();
        if (shape.minds_neighbours) by_serial_.erase(shape.serial);
    }
    void dismiss(Ask& ask);
    void recount_constrained(Ask& ask);
    void count_tasks(const Node& node, bool present);

    WakeLog& wakes_;
    const ResourceNames& resources_;
    Selectors selectors_;
    Neighbours neighbours_;
    std::unordered_set<Shape, Hash, std::equal_to<>> shapes_;
    std::unordered_map<uint64_t, const Shape*> by_serial_;
    const Shape* latest_ = nullptr;
    std::array<const Shape*, 256> by_size_{};  // recent ones that are nothing but a size
    size_t weight_ = 0, unused_ = 0;           // of all shapes, and of those that no ask has
    uint64_t serials_ = 0;
};

}  // namespace yk
