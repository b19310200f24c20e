#include "models/network/nodes/energy.hpp"

#include <algorithm>

namespace hearsay {

EnergyMeter::EnergyMeter(const ProfileTable<NodeProfile>& profiles, std::uint32_t nodes)
    : profiles_(profiles), efforts_(nodes) {
    for (std::uint32_t node = 0; node < nodes; ++node) watts_ += watts_of(node);
}

double EnergyMeter::watts_of(std::uint32_t node) const {
    const Power power = profiles_[node].power.value_or(Power());
    const auto [computing, sending, receiving] = efforts_[node];
    if (computing + sending + receiving == 0) return power.idle;
    return (computing > 0 ? power.compute : 0) + (sending > 0 ? power.send : 0) + (receiving > 0 ? power.receive : 0);
}

void EnergyMeter::add(Change change) {
    change.serial = serial_++;
    pending_.push_back(change);
    std::ranges::push_heap(pending_, is_later);
}

void EnergyMeter::advance(Time now) {
    while (!pending_.empty() && pending_[0].time <= now) {
        std::ranges::pop_heap(pending_, is_later);
        const Change change = pending_.back();
        pending_.pop_back();
        joules_ += watts_.value() * (change.time - last_change_).seconds();
        last_change_ = change.time;
        watts_ += -watts_of(change.node);
        std::uint32_t& under_way = efforts_[change.node][static_cast<std::size_t>(change.effort)];
        under_way = change.begins ? under_way + 1 : under_way - 1;
        watts_ += watts_of(change.node);
    }
}

double EnergyMeter::joules(Time now) {
    advance(now);
    WideSum total = joules_;
    total += watts_.value() * (now - last_change_).seconds();
    return total.value();
}

double EnergyMeter::take_mark(std::uint32_t round) {
    const double reading = marks_.at(round);
    marks_.erase(marks_.begin(), marks_.upper_bound(round));
    return reading;
}

void EnergyMeter::visit(StateVisit& state) {
    state.keep("efforts", efforts_, "pending", pending_, "serial", serial_, "watts", watts_, "joules", joules_,
               "last_change", last_change_, "marks", marks_);
}

}  // namespace hearsay
