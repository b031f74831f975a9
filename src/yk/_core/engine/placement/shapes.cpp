#include "placement/shapes.hpp"

#include "placement/devices.hpp"

namespace yk {

namespace {

bool is_nominated(const Ask& ask) { return ask.reservation && ask.reservation->promised; }

// Of the ask's labels, only what some rule makes of them is part of its shape.
void describe_neighbours(const Ask& ask, ShapeKey& key) {
    const Rules* rules = ask.rules();
    key.guards.clear();
    key.counts_itself.clear();
    key.attachments.clear();
    for (const TaskSet* set : ask.constraints->sets) {
        for (const auto& counter : set->counters) {
            if (counter->kind == DomainCounts::kGuard && !counter->is_hollow) key.guards.push_back(counter.get());
        }
    }
    key.minds_neighbours = !key.guards.empty() || (rules && rules->about_neighbours);
    key.rules = key.minds_neighbours ? rules : nullptr;
    for (const Rule& rule : rules_of(key.rules)) {
        key.counts_itself.push_back(!rule.nodes && is_member(ask, rule.counters[0]->set));
        if (rule.nodes || rule.counters[0]->kind != DomainCounts::kAttach) continue;
        for (const LabelView& label : task_labels(ask.constraints->labels)) {
            if (label.first == rule.counters[0]->across) key.attachments.emplace_back(label);
        }
    }
    std::ranges::sort(key.attachments);
    key.attachments.erase(std::unique(key.attachments.begin(), key.attachments.end()), key.attachments.end());
}

}  // namespace

Presence presence_of(const Ask& ask) {
    if (is_nominated(ask)) return {ask.reservation->node, Stage::kNominated};
    const bool swapping = ask.state == AskState::kSwapping;
    const Node* node = ask.node ? ask.node : swapping && ask.partner ? ask.partner->node : nullptr;
    if (!node) return {};
    if (swapping || ask.state == AskState::kClaiming) return {node, Stage::kArriving};
    return {node, ask.state == AskState::kReleasing ? Stage::kLeaving : Stage::kPresent};
}

size_t Shapes::Hash::operator()(const ShapeKey& key) const {
    uint64_t hash = 0;
    const auto mix = [&](auto word) {
        hash = (std::rotl(hash, 29) ^ std::hash<decltype(word)>{}(word)) * 0x9E3779B97F4A7C15u;
    };
    for (size_t r = 0; r < key.size.size(); ++r) {
        if (key.size[r]) {
            mix(r);
            mix(key.size[r]);
        }
    }
    mix(key.selector);
    mix(key.owner);
    mix(key.confinement.domain);
    mix(key.rules);
    mix(key.counts_itself);
    if (!key.device_rules.empty()) mix(std::string_view(key.device_rules));
    for (const DomainCounts* guard : key.guards) mix(guard);
    for (const auto& [_, value] : key.attachments) mix(std::string_view(value));
    return hash;
}

void Shapes::intern(Ask& ask, ShapeKey& key) {
    if (ask.constraints) describe_neighbours(ask, key);
    key.selector = ask.selector();
    key.confinement = ask.app && ask.app->topology ? ask.app->topology->confinement : Confinement{};
    key.uses_drained = ask.rules() && ask.rules()->use_drained;
    if (key.needs_devices || !resources_.device_columns().empty()) {
        key.needs_devices =
            std::ranges::any_of(resources_.device_columns(), [&](uint32_t r) { return key.size[r] > 0; });
        key.device_rules = key.needs_devices && ask.rules() ? ask.rules()->device_rules : "";
    }
    const bool names_nodes = key.requires_node() || !key.barred_nodes.empty();
    key.owner = names_nodes || (key.minds_neighbours && is_nominated(ask)) ? &ask : nullptr;
    if (!latest_ || *latest_ != key) {
        const auto [shape, is_new] = shapes_.insert({key});
        latest_ = &*shape;
        if (is_new) {
            unused_ += shape->weight();
            weight_ += shape->weight();
            if (key.needs_devices) shape->devices = device_needs(*shape, resources_);
        }
    }
    adopt(ask, *latest_);
}

void Shapes::adopt(Ask& ask, const Shape& shape) {
    if (shape.users++ == 0) {
        unused_ -= shape.weight();
        // While it was unused, what it points at may have made way for something else.
        const uint64_t selector_serial = shape.selector ? shape.selector->serial : 0;
        if (!shape.serial || shape.selector_serial != selector_serial || shape.minds_neighbours ||
            shape.confinement.domain) {
            shape.selector_serial = selector_serial;
            shape.cursor = {};
            shape.serial = ++serials_;
        }
        if (shape.minds_neighbours) by_serial_.emplace(shape.serial, &shape);
    }
    if (ask.claim && ask.shape != &shape) ask.claim->checked = 0;
    if (const Shape* old = std::exchange(ask.shape, &shape)) leave(*old);
}

void Shapes::admit(Ask& ask, const AskRequest& request, Row size) {
    static_cast<AskOptions&>(ask) = request.options;
    const Shape*& sized = by_size_[hash_cells(size) % by_size_.size()];
    const bool is_only_a_size = request.required_node.empty() && !(ask.app && ask.app->topology);
    if (is_only_a_size && sized && are_equal(sized->size, size)) {
        adopt(ask, *sized);
    } else {
        reshape(ask, [&](ShapeKey& key) {
            key.size.assign(size);
            key.required_node = request.required_node;
        });
        if (is_only_a_size) sized = ask.shape;
    }
    if (!request.selector.empty() || !request.traits.empty()) constrain(ask, request.selector, request.traits);
}

void Shapes::constrain(Ask& ask, std::string_view selector, const Traits& traits) {
    if (ask.constraints) dismiss(ask);
    if (!ask.constraints) {
        ask.constraints = std::make_unique<Constraints>();
        if (ask.app) ++ask.app->constrained;
    }
    neighbours_.enrol(ask, traits.labels, traits.rules);
    const std::string_view filters = ask.rules() ? std::string_view(ask.rules()->node_filters) : "";
    // The old selector goes last, since the new one is often the same.
    Selector* old = std::exchange(ask.constraints->selector, nullptr);
    if (!selector.empty() || !filters.empty()) ask.constraints->selector = &selectors_.acquire(selector, filters);
    refresh(ask);
    if (old) selectors_.release(*old);
    recount(ask);
}

void Shapes::dismiss(Ask& ask) {
    neighbours_.move(ask, {});
    neighbours_.dismiss(ask);
    for (Ask* task : neighbours_.take_reguarded()) refresh(*task);
    if (ask.minds_neighbours()) refresh(ask);
}

void Shapes::drop(Ask& ask) {
    if (ask.constraints) dismiss(ask);
    if (ask.selector()) selectors_.release(*ask.selector());
    if (std::exchange(ask.constraints, nullptr) && ask.app) --ask.app->constrained;
    leave(*std::exchange(ask.shape, nullptr));
}

// Any change of a count may let in a gang with rules, or a task in place of its placeholder.
void Shapes::recount_constrained(Ask& ask) {
    const Presence presence = presence_of(ask);
    if (presence.stage == Stage::kNominated || ask.constraints->presence.stage == Stage::kNominated) refresh(ask);
    if (!neighbours_.move(ask, presence)) return;
    ++wakes_.version;
    ++wakes_.neighbour_gains;
    wakes_.open(wakes_.neighbour_gain);
}

void Shapes::add_node(Node& node) {
    selectors_.add_node(node);
    neighbours_.count_node(node, kCharge);
    count_tasks(node, true);
}

void Shapes::remove_node(Node& node) {
    count_tasks(node, false);
    neighbours_.count_node(node, kRefund);
    selectors_.remove_node(node);
}

void Shapes::count_tasks(const Node& node, bool present) {
    const auto count = [&](Ask* ask) {
        if (ask && ask->constraints) neighbours_.move(*ask, present ? presence_of(*ask) : Presence{});
    };
    for (Ask& resident : node.asks) {
        count(&resident);
        count(resident.partner);
    }
    for (const Reservation& reservation : node.reservations) count(reservation.ask);
}

// Asks point at the shapes, so those are taken out and put back, not copied.
void Shapes::remap(const ColumnMap& columns) {
    drop_unused();
    std::vector<decltype(shapes_)::node_type> taken;
    while (!shapes_.empty()) taken.push_back(shapes_.extract(shapes_.begin()));
    for (auto& shape : taken) {
        shape.value().size.remap(columns);
        shapes_.insert(std::move(shape));
    }
}

void Shapes::refresh_devices(const AskTable& asks) {
    if (resources_.device_columns().empty() && std::ranges::none_of(shapes_, &Shape::needs_devices)) return;
    for (Ask* ask : asks.where([](const Ask&) { return true; })) refresh(*ask);
    drop_unused();
    for (const Shape& shape : shapes_) shape.devices = device_needs(shape, resources_);
}

void Shapes::refresh_guards() {
    if (!neighbours_.has_reguarded()) return;
    for (Ask* task : neighbours_.take_reguarded()) {
        refresh(*task);
        task->shape->cursor = {};  // a new guard may have the address of an old one
    }
}

void Shapes::sweep() {
    constexpr size_t kUnusedKept = 2048;
    if (unused_ > kUnusedKept + weight_ / 2) drop_unused();
}

void Shapes::drop_unused() {
    std::erase_if(shapes_, [](const Shape& shape) { return shape.users == 0; });
    weight_ -= std::exchange(unused_, 0);
    latest_ = nullptr;
    by_size_ = {};
}

}  // namespace yk
