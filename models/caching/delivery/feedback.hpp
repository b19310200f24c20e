#pragma once

#include "models/caching/delivery/interactive.hpp"

namespace hearsay {

/// There is a queue for each set of users.
constexpr std::size_t kMaxFeedbackUsers = 12;

/// The scheme of Ghorbel, Kobayashi and Yang (2016), with XORs that a user can decode at once. The users outside
/// `reachable` are not served.
std::unique_ptr<InteractiveScheme> make_feedback_scheme(const Library& library, const Demands& demands,
                                                        UserSet reachable);

}  // namespace hearsay
