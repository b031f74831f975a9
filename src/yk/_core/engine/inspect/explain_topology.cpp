// For a job that requires one domain: which comes nearest to holding it.
#include "inspect/advisor.hpp"

namespace yk {

namespace {

std::span<const Filter> terms_of(const Shape& shape) {
    return shape.selector ? std::span(shape.selector->filter.parts).first(shape.selector->terms)
                          : std::span<const Filter>();
}

// Could a node of the domain, old or new, meet its selector and be its required node?
bool could_be_in(const NodeTable& nodes, const Shape& shape, const Domain& domain) {
    const Node* required = shape.requires_node() ? nodes.find(shape.required_node) : nullptr;
    if (required && required->domain->at(domain.depth) != &domain) return false;
    return std::ranges::all_of(terms_of(shape), [&](const Filter& term) {
        const Domain* named = term.label.empty() ? nullptr : domain.at(nodes.topology.depth_of(term.label));
        return !named || std::ranges::binary_search(term.values, std::string_view(named->name));
    });
}

}  // namespace

// From here on the job is taken to be confined to the best domain. False if there is none to speak of.
bool Advisor::check_domains(Transaction& transaction, const Members& job) {
    GangTopology& gang = *job.front()->app->topology;
    const auto [depth, home] = gang.confinement;
    if (depth == kUnknownLevel) {
        beyond_preemption_ = true;
        block_all(found::NoLevel{gang.required});
        return false;
    }
    const Packing packing(state_.nodes, job);
    spend(packing.steps());
    const auto is_stranger_to = [&](const Domain& domain) {
        return [&](const Ask* member) { return !could_be_in(state_.nodes, *member->shape, domain); };
    };
    const auto suits_all = [&](const Domain& domain) {
        spend(1 + packing.groups().size() / 8 + job.size() / 512);
        return std::ranges::none_of(packing.groups(), is_stranger_to(domain),
                                    [](const Members& group) { return group[0]; });
    };
    std::tuple<size_t, bool> least;  // members left over, and whether it is too small even when empty
    bool has_domains = false;
    for (const Domain* domain : state_.nodes.domains().tier(depth)) {
        has_domains |= domain->is_real();
        if (home ? domain != home : !domain->is_real() || !suits_all(*domain)) continue;
        spend(domain->nodes.size() / 8);
        Transaction trial;
        const std::tuple cost{pack(placer_, trial, packing, domain->nodes).size(),
                              !packing.might_fit(domain->nodes, kUsable)};
        if (!domain_ || cost < least) std::tie(domain_, least) = std::pair(domain, cost);
    }
    // A lone task has nobody to keep together with, and may take any node that is in a domain.
    if (domain_ && !home && job.size() == 1) return true;
    const std::vector<std::string>& levels = state_.nodes.topology.levels();
    block(found::NoDomain{gang.required,
                          {levels.begin(), levels.begin() + depth},
                          has_domains,
                          home != nullptr,
                          domain_ ? found::Text(domain_->path()) : std::nullopt,
                          domain_ ? job.size() - std::get<0>(least) : 0});
    if (home && !suits_all(*home)) {
        const Ask& stranger = **std::ranges::find_if(job, is_stranger_to(*home));
        count_refusals(stranger, job.size());
        block_all(found::Resubmit{Task::of(stranger)});
        return false;
    }
    if (!domain_) {
        Amount lack(state_.width());
        count_refusals(*job.front(), job.size());
        suggest_new_nodes(job, lack);
        return false;
    }
    const auto reshape = [this, &job] {
        for (Ask* member : job) placer_.shapes.refresh(*member);
    };
    transaction.on_roll_back(reshape);
    transaction.set(gang.confinement.domain, domain_);
    reshape();
    return true;
}

// A selector's own value for a level stands, unless there is a domain to join.
void Advisor::label_for_domain(const Ask& ask, Labels& labels) const {
    for (uint32_t depth = 1; depth <= ask.shape->confinement.depth; ++depth) {
        const std::string& level = state_.nodes.topology.levels()[depth - 1];
        auto label = std::ranges::find(labels, level, &Labels::value_type::first);
        if (label == labels.end()) label = labels.insert(label, {level, "new"});
        if (domain_) label->second = domain_->at(depth)->name;
    }
}

}  // namespace yk
