#include "models/network/transport/partial_messages.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include "sim/numeric/hash.hpp"

namespace hearsay {
namespace {

bool holds_reals(const Part& part) { return part.element != Element::position && part.element != Element::byte; }

/// Calls visit(values) for a part of floats or of doubles. A partial message belongs to one receiver, who may change
/// it.
template <class Visit>
void with_values(const Part& part, Visit visit) {
    const auto writable = []<class T>(std::span<const T> values) {
        return std::span(const_cast<T*>(values.data()), values.size());
    };
    if (part.element == Element::float32) {
        visit(writable(part.values<float>()));
    } else if (holds_reals(part)) {
        visit(writable(part.values<double>()));
    }
}

/// Walks through a message's bits, entry by entry. A payload holds decoded values and not their bits, so the entries
/// are taken to be equally long.
class EntryCursor {
public:
    EntryCursor(const Message& message, std::span<const std::uint32_t> lost, std::uint64_t packet_bits)
        : lost_(lost), packet_bits_(packet_bits), bits_(message.bits.count) {
        for (const Part* part = message.payload.begin(); part != message.payload.end(); part = part->next())
            entries_ += holds_reals(*part) ? part->count : 0;
    }

    /// Moves past an entry, and returns whether any of its bits was lost.
    bool is_next_lost() {
        const std::uint64_t start = end_;
        remainder_ += bits_ % entries_;
        end_ += bits_ / entries_ + remainder_ / entries_;
        remainder_ %= entries_;
        while (!lost_.empty() && (lost_[0] + std::uint64_t{1}) * packet_bits_ <= start) lost_ = lost_.subspan(1);
        return !lost_.empty() && lost_[0] * packet_bits_ < end_;
    }

private:
    std::span<const std::uint32_t> lost_;
    std::uint64_t packet_bits_;
    std::uint64_t bits_;
    std::uint64_t entries_ = 0;
    std::uint64_t end_ = 0;
    std::uint64_t remainder_ = 0;
};

void append_sparse(const Part& positions, EntryCursor& cursor, Payload& payload) {
    std::vector<std::uint32_t> kept;
    for (std::uint32_t entry = 0; entry < positions.count; ++entry) {
        if (!cursor.is_next_lost()) kept.push_back(entry);
    }
    const auto append_kept = [&]<class T>(Element element, std::span<T> values) {
        const auto target = payload.append<std::remove_const_t<T>>(element, kept.size());
        std::ranges::transform(kept, target.begin(), [&](std::uint32_t entry) { return values[entry]; });
    };
    append_kept(Element::position, positions.values<std::uint32_t>());
    with_values(*positions.next(), [&](auto values) { append_kept(positions.next()->element, values); });
}

void append_dense(const Part& part, EntryCursor& cursor, Payload& payload) {
    with_values(part, [&]<class T>(std::span<T> values) {
        const std::span<T> target = payload.append<T>(part.element, values.size());
        for (std::size_t at = 0; at < values.size(); ++at)
            target[at] = cursor.is_next_lost() ? std::numeric_limits<T>::quiet_NaN() : values[at];
    });
}

bool have_same_shape(const Part& a, const Part& b) { return a.element == b.element && a.count == b.count; }

/// `fill_gaps_with_mean`, for parts of one shape.
void fill_with_mean(std::span<const Part* const> parts, std::span<const double> weights) {
    std::vector<double> sums(parts[0]->count);
    std::vector<double> totals(sums.size());
    for (std::size_t sender = 0; sender < parts.size(); ++sender) {
        with_values(*parts[sender], [&](auto values) {
            for (std::size_t at = 0; at < values.size(); ++at) {
                if (std::isnan(values[at])) continue;
                sums[at] += weights[sender] * values[at];
                totals[at] += weights[sender];
            }
        });
    }
    for (const Part* part : parts) {
        with_values(*part, [&]<class T>(std::span<T> values) {
            for (std::size_t at = 0; at < values.size(); ++at) {
                if (std::isnan(values[at])) values[at] = static_cast<T>(totals[at] > 0 ? sums[at] / totals[at] : 0);
            }
        });
    }
}

bool has_gaps(const Part& part) {
    bool is_found = false;
    with_values(part, [&](auto values) {
        is_found = std::ranges::any_of(values, [](auto value) { return std::isnan(value); });
    });
    return is_found;
}

/// The payload's part of this number, if it has the shape of `model`.
const Part* find_like(const Payload& payload, std::size_t number, const Part& model) {
    const Part* part = payload.begin();
    for (; number > 0 && part != payload.end(); --number) part = part->next();
    return part != payload.end() && have_same_shape(*part, model) ? part : nullptr;
}

}  // namespace

Message& copy_without(const Message& message, std::span<const std::uint32_t> lost, std::uint64_t packet_bits,
                      MessagePool& pool) {
    Message& copy = pool.acquire(message.round, message.phase);
    copy.serial = message.serial;
    copy.sender = message.sender;
    copy.bits = message.bits;
    EntryCursor cursor(message, lost, packet_bits);
    for (const Part* part = message.payload.begin(); part != message.payload.end(); part = part->next()) {
        if (part->element == Element::position) {
            append_sparse(*part, cursor, copy.payload);
            part = part->next();
        } else if (holds_reals(*part)) {
            append_dense(*part, cursor, copy.payload);
        } else {
            copy.payload.append_copy(*part, part + 1);
        }
    }
    copy.digest = hash_values(copy.payload.bytes());
    return copy;
}

bool has_gaps(const Message& message) {
    for (const Part* part = message.payload.begin(); part != message.payload.end(); part = part->next()) {
        if (has_gaps(*part)) return true;
    }
    return false;
}

void fill_gaps(Message& message, const Payload& source) {
    std::size_t number = 0;
    for (const Part* part = message.payload.begin(); part != message.payload.end(); part = part->next()) {
        const Part* other = find_like(source, number++, *part);
        if (other == nullptr) continue;
        with_values(*part, [&]<class T>(std::span<T> values) {
            for (std::size_t at = 0; at < values.size(); ++at) {
                if (std::isnan(values[at])) values[at] = other->values<T>()[at];
            }
        });
    }
}

void fill_gaps_with_mean(std::span<Message* const> messages, std::span<const double> weights) {
    for (const Message* message : messages) {
        std::size_t number = 0;
        for (const Part* part = message->payload.begin(); part != message->payload.end();
             part = part->next(), ++number) {
            if (!has_gaps(*part)) continue;
            std::vector<const Part*> parts;
            std::vector<double> weights_of_parts;
            for (std::size_t sender = 0; sender < messages.size(); ++sender) {
                const Part* other = find_like(messages[sender]->payload, number, *part);
                if (other == nullptr) continue;
                parts.push_back(other);
                weights_of_parts.push_back(weights[sender]);
            }
            fill_with_mean(parts, weights_of_parts);
        }
    }
}

}  // namespace hearsay
