#include "state/topology.hpp"

#include "state/node.hpp"

namespace yk {

bool comes_before(const Domain& a, const Domain& b) {
    return a.parent == b.parent ? a.name < b.name : comes_before(*a.parent, *b.parent);
}

void GangTopology::count(const Domain& narrowest, Sign sign) {
    counted += sign;
    for (const Domain* domain = &narrowest; domain->parent; domain = domain->parent) {
        if (domain->is_real() && (tasks[domain] += sign) == 0) tasks.erase(domain);
    }
}

// A reload may have dropped a level. One that is preferred then lapses, and one that is required cannot be had.
void GangTopology::resolve(const Topology& topology) {
    tasks.clear();
    counted = 0;
    confinement = {topology.depth_of(required)};
    const uint32_t depth = topology.depth_of(preferred);
    preferred_depth = std::max(confinement.depth, depth == kUnknownLevel ? 0 : depth);
}

std::vector<const Domain*> GangTopology::homes(uint32_t depth) const {
    std::vector<const Domain*> homes;
    for (const auto& [domain, _] : tasks) {
        if (domain->depth == depth) homes.push_back(domain);
    }
    std::ranges::sort(homes, [&](const Domain* a, const Domain* b) {
        return tasks_in(*a) != tasks_in(*b) ? tasks_in(*a) > tasks_in(*b) : comes_before(*a, *b);
    });
    return homes;
}

const Domain* GangTopology::home() const {
    const Domain* home = nullptr;
    uint32_t most = 0;
    for (const auto& [domain, count] : tasks) {
        if (domain->depth == confinement.depth && (count > most || (count == most && comes_before(*domain, *home))))
            std::tie(home, most) = std::pair(domain, count);
    }
    return home;
}

uint32_t Topology::depth_of(std::string_view level) const {
    if (level.empty()) return 0;
    const auto found = std::ranges::find(levels_, level);
    return found == levels_.end() ? kUnknownLevel : static_cast<uint32_t>(found - levels_.begin()) + 1;
}

Status Topology::check(const AppRequest& request) const {
    const uint32_t required = depth_of(request.required_topology), preferred = depth_of(request.preferred_topology);
    if (required == kUnknownLevel || preferred == kUnknownLevel) return Status::kUnknownLevel;
    return preferred && preferred < required ? Status::kPrefersWiderLevel : Status::kOk;
}

std::unique_ptr<Domain> Topology::set_levels(std::vector<std::string> levels) {
    levels_ = std::move(levels);
    tiers_.clear();
    return std::exchange(root_, std::make_unique<Domain>());
}

std::string_view Topology::name_below(const Domain& parent, const Labels& labels) const {
    const auto label = std::ranges::find(labels, levels_[parent.depth], &Labels::value_type::first);
    return label != labels.end() && parent.is_real() ? std::string_view(label->second) : "";
}

bool Topology::is_labelled_for(const Domain& narrowest, const Labels& labels) const {
    for (const Domain* domain = &narrowest; domain->parent; domain = domain->parent) {
        if (domain->name != name_below(*domain->parent, labels)) return false;
    }
    return true;
}

Domain& Topology::enter(const Labels& labels) {
    tiers_.clear();
    Domain* domain = root_.get();
    while (domain->depth < depth()) {
        const std::string name(name_below(*domain, labels));
        std::unique_ptr<Domain>& child = domain->children[name];
        if (!child) {
            child = std::make_unique<Domain>();
            child->parent = domain;
            child->depth = domain->depth + 1;
            child->name = name;
        }
        domain = child.get();
        ++domain->size;
    }
    return *domain;
}

void Topology::leave(Domain& narrowest) {
    tiers_.clear();
    for (Domain* domain = &narrowest; Domain* parent = domain->parent; domain = parent) {
        if (--domain->size == 0) parent->children.erase(parent->children.find(domain->name));
    }
}

void Topology::lay_out(const NodeList& by_name) const {
    ++layouts_;
    tiers_.assign(depth() + 1, {});
    tiers_[0].push_back(root_.get());
    for (uint32_t level = 0; level <= depth(); ++level) {
        for (Domain* domain : tiers_[level]) {
            domain->nodes.clear();
            if (level < depth()) domain->first_part = static_cast<uint32_t>(tiers_[level + 1].size());
            for (const auto& [_, child] : domain->children) {
                child->position = static_cast<uint32_t>(tiers_[level + 1].size());
                tiers_[level + 1].push_back(child.get());
            }
        }
    }
    for (Node* node : by_name) node->domain->nodes.push_back(node);
    uint32_t position = 0;
    for (Domain* narrowest : tiers_.back()) {
        narrowest->first_part = position;
        for (Node* node : narrowest->nodes) {
            node->position = position++;
            for (Domain* above = narrowest->parent; above; above = above->parent) above->nodes.push_back(node);
        }
    }
}

const std::vector<Domain*>& Topology::tier(uint32_t depth) const {
    static const std::vector<Domain*> kNone;
    return depth < tiers_.size() ? tiers_[depth] : kNone;
}

}  // namespace yk
