// The least room that would let a job in: on which nodes, or on new ones.
#include "inspect/advisor.hpp"

namespace yk {

namespace {

// Nodes looked at in search of room for a gang, before new nodes are suggested instead.
constexpr size_t kGrowthWork = 200'000;
constexpr size_t kStepsForAChange = 4;  // most of them to hand it to Python

// The least that must be done to an existing node, as it is worked out.
struct Remedy {
    Amount growth;
    bool undrained = false;
};

Amount in_whole_devices(const ResourceNames& resources, Row amount) {
    Amount rounded(amount);
    for (const uint32_t r : resources.device_columns())
        rounded[r] += (kWholeDevice - amount[r] % kWholeDevice) % kWholeDevice;
    return rounded;
}

// What the node must gain to take the shape. Nothing if no growth would do: a new device has no labels.
std::optional<Amount> growth_for(const ResourceNames& resources, const Shape& shape, const Node& node) {
    Amount growth = in_whole_devices(resources, shortfall(shape.size, node.free));
    int64_t listed = std::ssize(node.devices);
    for (const DeviceNeed& need : shape.devices) {
        if (!has_devices(need, node, &Device::free)) {
            if (!need.rules.empty()) return std::nullopt;
            const auto is_free = [&](const Device& each) {
                return each.column == need.column && each.in_service() && each.free >= need.share;
            };
            const int64_t missing = need.count - std::ranges::count_if(node.devices, is_free);
            growth[need.column] = std::max(growth[need.column], missing * kWholeDevice);
        }
        listed += growth[need.column] / kWholeDevice;
    }
    return std::cmp_less_equal(listed, kMaxDevices) ? std::optional(growth) : std::nullopt;
}

void grow(Transaction& transaction, const ResourceNames& resources, Node& node, const Amount& growth) {
    const size_t listed = node.devices.size();
    for (const uint32_t r : resources.device_columns())
        node.devices.resize(node.devices.size() + growth[r] / kWholeDevice, {.column = static_cast<uint8_t>(r)});
    node.device_labels.resize(node.devices.size());
    add(node.free, growth);
    transaction.on_roll_back([&node, growth, listed] {
        subtract(node.free, growth);
        node.devices.resize(listed);
        node.device_labels.resize(listed);
    });
}

Members unconfirmed_on(const Node& node) {
    Members leaving;
    for (Ask& ask : node.asks) {
        if (!node.claims && ask.state == AskState::kReleasing && !ask.partner) leaving.push_back(&ask);
    }
    return leaving;
}

bool has_room_once_confirmed(const Shape& shape, const Node& node) {
    Transaction transaction(false);
    for (Ask* task : unconfirmed_on(node)) transaction.vacate(*task);
    return bool(evaluate(shape, node, kFree));
}

// Would their going free as many more whole devices as `lack` has?
bool leave_whole_devices(const Members& leaving, const Node& node, Row lack, const ResourceNames& resources) {
    const std::vector<Device> before = node.devices;
    Transaction transaction(false);
    for (Ask* task : leaving) transaction.vacate(*task);
    Amount gained(lack.size());
    node.for_each_device(kAnyDevice, [&](size_t i, const Device& device) {
        if (device.in_service() && device.free == kWholeDevice && before[i].free < kWholeDevice)
            gained[device.column] += kWholeDevice;
    });
    return std::ranges::all_of(resources.device_columns(), [&](uint32_t r) { return gained[r] >= lack[r]; });
}

}  // namespace

// The node that lacks the smallest part of the ask; among equals, one that need not be undrained or repaired.
void Advisor::suggest_node(const Ask& ask, Row cluster_lack) {
    const Shape& shape = *ask.shape;
    Node* best = nullptr;
    std::tuple<double, bool, double> least;
    spend(state_.nodes.all().size() / (shape.minds_neighbours || shape.needs_devices ? 8 : 16));
    for (Node* node : state_.nodes.all()) {
        const bool own = !swaps(ask) && (ask.requires_node() || (ask.reservation && ask.reservation->node == node));
        if (!evaluate(shape, *node, own ? kNeighbours : kNeighbours | kReservation)) continue;
        const double as_it_is = dominant_share(lack_on(shape, *node), shape.size);
        Transaction repaired;
        const bool has_faults = shape.needs_devices && repaired.repair_devices(*node);
        if (!growth_for(state_.resources, shape, *node) && !has_room_once_confirmed(shape, *node)) continue;
        const std::tuple cost{has_faults ? dominant_share(lack_on(shape, *node), shape.size) : as_it_is,
                              !own && !evaluate(shape, *node, kDrain), as_it_is};
        if (!best || cost < least) {
            best = node;
            least = cost;
        }
    }
    if (!best && state_.nodes.find(shape.required_node)) return block_all(found::Resubmit{Task::of(ask)});
    if (!best && !might_suit_a_new_node(shape)) return block_all(found::Relax{Task::of(ask)});
    Transaction repairs;
    if (best && shape.needs_devices) {
        const auto needs = [&] {
            return std::tuple(lack_on(shape, *best), growth_for(state_.resources, shape, *best),
                              has_room_once_confirmed(shape, *best));
        };
        repairs.repair_devices(*best);
        const auto once_repaired = needs();
        repairs.roll_back(0);
        suggest_repairs(repairs, *best, [&] { return needs() == once_repaired; });
    }
    Amount lack = best ? lack_on(shape, *best) : shape.size;
    raise_to(lack, cluster_lack);
    if (!best) return suggest_new_node(ask, lack, 1);
    if (std::get<bool>(least)) note(found::Undrain{best->name});
    if (!is_zero(lack) && suggest_confirming(*best, lack, &shape)) return;
    raise_to(lack, growth_for(state_.resources, shape, *best).value_or(lack));
    suggest_growth(*best, lack);
}

// As few as suffice, the lowest ids first. They are healthy for as long as the transaction lasts.
void Advisor::suggest_repairs(Transaction& transaction, Node& node, const std::function<bool()>& suffices) {
    const std::vector<Device> before = node.devices;
    if (!transaction.repair_devices(node)) return;
    found::Repair repair{node.name};
    for (size_t i = before.size(); i-- > 0;) {
        Device& device = node.devices[i];
        if (before[i].healthy) continue;
        device.healthy = false;
        if (suffices()) continue;
        device.healthy = true;
        auto& ids = repair.devices[state_.resources.names()[device.column]];
        ids.insert(ids.begin(), device.id);
    }
    if (repair.devices.empty()) return;
    grown_.emplace_back(&node, Row(node.capacity));
    note(std::move(repair));
}

// Room that is on its way needs only the caller's word.
bool Advisor::suggest_confirming(Node& node, Row lack, const Shape* alone) {
    const Members leaving = unconfirmed_on(node);
    if (leaving.empty() || !fits(lack, total_size(leaving))) return false;
    if (alone ? alone->needs_devices && !has_room_once_confirmed(*alone, node)
              : !leave_whole_devices(leaving, node, lack, state_.resources))
        return false;
    for (const Ask* ask : leaving) note_unconfirmed(*ask);
    opens_everything_ = true;
    return true;
}

// A gang of one size gets drained nodes back, and then new ones. A mix might not be packed onto new nodes as they were
// meant, so existing nodes grow instead, until the packing that will be tried succeeds.
void Advisor::suggest_nodes(const Members& job, Row cluster_lack) {
    NodeTable& table = placer_.state.nodes;
    const NodeList& nodes = domain_ ? domain_->nodes : table.all();
    const Packing whole(table, job);
    spend(whole.steps());
    Transaction transaction;
    Members left = pack(placer_, transaction, whole, nodes);
    // Confined to a domain, or by name, a mix may pack in an order that the search by topology does not try.
    if (left.empty()) left = {whole.groups().back().back()};
    count_refusals(*left.front(), left.size());
    if (any_minds_neighbours(job)) {
        // The room that rules between tasks call for is not worked out.
        opens_everything_ = true;
        return might_suit_a_new_node(*left.front()->shape) ? suggest_new_nodes(left, Amount(cluster_lack))
                                                           : note(found::Relax{Task::of(*left.front())});
    }
    transaction.roll_back(0);

    Transaction repairs;
    const Shape& shape = *job.front()->shape;
    int64_t missing = whole.is_uniform() && shape.needs_devices ? std::ssize(left) : 0;
    for (Node* node : fetched_ahead(nodes)) {
        if (missing <= 0) break;
        if (std::ranges::all_of(node->devices, &Device::healthy)) continue;
        const auto places = [&] { return places_on(shape, *node, kNow, std::ssize(job)); };
        const int64_t before = places();
        Transaction trial;
        const int64_t gained = trial.repair_devices(*node) ? std::min(places() - before, missing) : 0;
        trial.roll_back(0);
        if (gained) suggest_repairs(repairs, *node, [&] { return places() >= before + gained; });
        missing -= gained;
    }

    std::vector<Remedy> remedies(table.slots(), {Amount(state_.width())});
    Amount added(state_.width());
    Members members = job, homeless;
    NodeList grown;
    size_t work = 0;
    for (bool grew = true; std::exchange(grew, false); transaction.roll_back(0)) {
        // The order of a packing depends on the size of the cluster.
        Amount capacity = table.total_capacity;
        for (size_t r = 0; r < added.size(); ++r) capacity[r] += std::min(added[r], kUnlimited - capacity[r]);
        transaction.set(table.total_capacity, capacity);
        const Packing packing(table, members);
        transaction.roll_back(0);
        spend(packing.steps() + nodes.size() / 32);
        for (Node* node : grown) grow(transaction, state_.resources, *node, remedies[node->slot].growth);
        bool may_undrain = false;
        size_t tries = 0;
        const auto take = [&](Ask& member, Node& node) {
            spend(++tries % 16 == 0);
            bool& undrained = remedies[node.slot].undrained;
            if (!evaluate(*member.shape, node, kReservation | kFree | (may_undrain || undrained ? kSelection : kDrain)))
                return false;
            undrained |= !evaluate(*member.shape, node, kDrain);
            transaction.place(member, node);
            return true;
        };
        NodeList roomy = nodes;
        std::erase_if(roomy, [&](const Node* node) { return !packing.is_worth_offering(*node, state_.resources); });
        left = packing.place(roomy, take);
        const size_t stranded = left.size();
        NodeList to_undrain = std::move(roomy);
        if (whole.is_uniform()) {
            std::erase_if(to_undrain, [](const Node* node) { return node->schedulable; });
            // The roomiest first, so that none is undrained needlessly.
            std::ranges::stable_sort(to_undrain, std::greater{}, [&](const Node* node) {
                return times_it_fits(*job[0]->shape, *node, std::ssize(job));
            });
        }
        may_undrain = true;
        left = Packing(table, left).place(to_undrain, take);
        grew = !whole.is_uniform() && left.size() < stranded;

        std::set<const Ask*> given_up;
        for (Ask* member : left) {
            const Row size = member->size();
            const bool may_grow =
                member->requires_node() || (!whole.is_uniform() && (work += nodes.size() + job.size()) < kGrowthWork);
            spend(may_grow && !member->requires_node() ? nodes.size() / 16 : 0);
            Node* best = nullptr;
            std::pair<double, double> least;  // among equals, the node that has grown least
            for (Node* node : fetched_ahead(may_grow ? std::span(nodes) : std::span<Node* const>())) {
                if (!evaluate(*member->shape, *node, kDrain | kReservation)) continue;
                const std::optional<Amount> growth = growth_for(state_.resources, *member->shape, *node);
                if (!growth) continue;
                const std::pair cost{dominant_share(*growth, size), dominant_share(remedies[node->slot].growth, size)};
                if (!best || cost < least) {
                    best = node;
                    least = cost;
                }
            }
            if (!best) {
                given_up.insert(homeless.emplace_back(member));
                continue;
            }
            const Amount lack = *growth_for(state_.resources, *member->shape, *best);
            if (is_zero(remedies[best->slot].growth) && !is_zero(lack)) grown.push_back(best);
            add(remedies[best->slot].growth, lack);
            add(added, lack);
            grow(transaction, state_.resources, *best, lack);
            transaction.place(*member, *best);
            grew = true;
        }
        std::erase_if(members, [&](const Ask* member) { return given_up.contains(member); });
    }

    for (Node* node : fetched_ahead(nodes)) {
        const auto& [growth, undrained] = remedies[node->slot];
        if (undrained) note(found::Undrain{node->name});
        if (is_zero(growth) ? undrained : !suggest_confirming(*node, growth)) suggest_growth(*node, growth);
    }
    suggest_new_nodes(homeless, shortfall(cluster_lack, added));
}

// A node for each, except that those which require the same node share it; and one for what the cluster still lacks.
void Advisor::suggest_new_nodes(const Members& members, Amount cluster_lack) {
    std::map<std::string_view, Members> by_name;
    const Packing packing(state_.nodes, members);
    for (const Members& group : packing.groups()) {
        Ask& member = *group.front();
        if (!member.requires_node()) {
            suggest_new_node(member, member.size(), group.size());
        } else if (state_.nodes.find(member.shape->required_node)) {
            block_all(found::Resubmit{Task::of(member)});
            continue;
        } else {
            by_name[member.shape->required_node].push_back(&member);
        }
        cluster_lack = shortfall(cluster_lack, total_size(group));
    }
    for (const auto& [_, sharing] : by_name) suggest_new_node(*sharing.front(), total_size(sharing), 1);
    if (is_zero(cluster_lack)) return;
    const Amount rest = in_whole_devices(state_.resources, cluster_lack);
    grown_.emplace_back(nullptr, rest);
    note(found::AddNodes{1, cells(rest)});
}

void Advisor::suggest_growth(const Node& node, Row lack) {
    const Amount growth = in_whole_devices(state_.resources, lack);
    spend(kStepsForAChange);
    Amount& capacity = grown_.emplace_back(&node, Row(node.capacity)).second;
    add(capacity, growth);
    if (!is_zero(growth)) note(found::Resize{node.name, cells(capacity), cells(growth)});
}

void Advisor::suggest_new_node(const Ask& ask, Row size, size_t count) {
    spend(kStepsForAChange);
    const Amount capacity = in_whole_devices(state_.resources, size);
    found::AddNodes nodes{count, cells(capacity), ask.shape->required_node};
    for (size_t i = 0; ask.selector() && i < ask.selector()->terms; ++i) {
        const Filter& term = ask.selector()->filter.parts[i];
        if (!term.values.empty()) nodes.labels.emplace_back(term.label, term.values.front());
    }
    label_for_domain(ask, nodes.labels);
    if (ask.rules() || ask.minds_neighbours()) nodes.to_suit = Task::of(ask);
    grown_.emplace_back(nullptr, capacity);
    note(std::move(nodes));
}

}  // namespace yk
