// Whom a job may evict, and on what ground.
//
// A job's cover is the lowest queue on its path whose guarantee has room for it. It may evict outside that, from queues
// whose own guarantees do not protect them. Once it runs, its cover protects it in turn, so evictions stop.
#pragma once

#include "preemption/guarantee.hpp"
#include "preemption/victim_search.hpp"

namespace yk {

// Is the queue within its guarantee, as far as that bears on these resources?
bool is_protected(const Queue& queue, Row lacking);

class Rights {
  public:
    Rights(State& state, const Members& job, Moment& moment);

    // Each adds the victims that a ground allows, and says whether the job has that ground.
    bool add_borrowers();
    bool add_own_queue();
    void add_all_of_no_higher_priority();

    Time time() const;  // for which the plan is made
    bool includes_own_queue() const { return may_displace_ || may_shrink_gangs_; }
    bool has_guarantee() const { return cover_; }
    const std::vector<const Queue*>& leaves() const { return leaves_; }  // where victims may be
    bool may_go(const Ask& task) const;
    // As things stand, for a job that lacks these resources.
    bool is_borrowed(const Ask& task, Row lacking) const;

  private:
    const Queue* find_cover() const;
    bool might_borrow(const Queue& leaf) const;
    void add_leaf(const Queue& leaf);
    bool yields_in_own_queue(const Ask& task) const;

    State& state_;
    const Members& job_;
    const App& app_;
    const Amount total_;
    const int32_t priority_;  // the lowest
    Moment& moment_;
    const Queue* cover_ = nullptr;
    std::optional<Guarantee> yunikorn_;  // under YuniKorn's policy its rules apply as well
    bool may_displace_ = false, may_shrink_gangs_ = false, requires_node_ = false;
    std::vector<const Queue*> leaves_;
    std::vector<bool> is_listed_;  // by queue slot
};

}  // namespace yk
