#include "models/caching/delivery/delivery.hpp"

namespace hearsay {
namespace {

class FileDecoder {
public:
    FileDecoder(const Broadcast& sent, const Cache& cache, const Received& received)
        : sent_(sent), cache_(cache), received_(received) {}

    void find(const Term& target, std::span<const std::uint32_t> equations) {
        sum_.assign(cache_.place(target).second * cache_.symbol_bytes(), 0);
        for (const std::uint32_t equation : equations) add_equation(equation);
        std::ranges::copy(sum_, found(target).begin());
    }

    Bytes assemble(std::uint32_t file) { return assemble_file(file, cache_, std::move(found_[file])); }

private:
    std::span<std::uint8_t> found(const Term& term) {
        Bytes& file = found_[term.file];
        file.resize(cache_.arrangement(term.file).starts.back() * cache_.symbol_bytes());
        const auto [first, count] = cache_.place(term);
        return std::span(file).subspan(first * cache_.symbol_bytes(), count * cache_.symbol_bytes());
    }

    void add(std::span<const std::uint8_t> bytes) {
        xor_bytes(sum_.data(), bytes.data(), std::min(sum_.size(), bytes.size()));
    }

    void add_message(std::uint32_t number) {
        if (const auto message = received_.find(number); message != received_.end()) add(message->second);
    }

    /// A term that is still unknown reads as zeros. It is the target, or it cancels among the step's equations.
    void cancel_known(const Xor& terms) {
        for (const Term& term : terms) {
            if (cache_.holds(term)) {
                cache_.add(term, sum_);
            } else if (found_.contains(term.file)) {
                add(found(term));
            }
        }
    }

    void add_equation(std::uint32_t number) {
        const std::size_t first_sum = sent_.messages.size();
        const std::size_t first_coded = first_sum + sent_.sums.size();
        if (number < first_sum) {
            add_message(number);
            cancel_known(sent_.messages[number]);
        } else if (number < first_coded) {
            for (const std::uint32_t message : sent_.sums[number - first_sum].messages) add_message(message);
            cancel_known(sent_.sums[number - first_sum].terms);
        } else {
            cache_.add_coded(number - first_coded, sum_);
            cancel_known(cache_.coded()[number - first_coded]);
        }
    }

    const Broadcast& sent_;
    const Cache& cache_;
    const Received& received_;
    std::map<std::uint32_t, Bytes> found_;  ///< by file, arranged
    Bytes sum_;
};

}  // namespace

std::vector<std::uint32_t> Decoding::needed_messages(const Broadcast& sent) const {
    std::vector<std::uint32_t> needed;
    for (const std::uint32_t equation : equations) {
        if (equation < sent.messages.size()) {
            needed.push_back(equation);
        } else if (const std::size_t sum = equation - sent.messages.size(); sum < sent.sums.size()) {
            needed.insert(needed.end(), sent.sums[sum].messages.begin(), sent.sums[sum].messages.end());
        }
    }
    std::ranges::sort(needed);
    needed.erase(std::unique(needed.begin(), needed.end()), needed.end());
    return needed;
}

std::vector<Users> Delivery::users_in_need() const {
    std::vector<Users> users(sent.messages.size());
    for (std::uint32_t user = 0; user < decodings.size(); ++user) {
        for (const std::uint32_t message : decodings[user].needed_messages(sent)) users[message].push_back(user);
    }
    return users;
}

double nominal_length(const Xor& terms, const Packets& packets) {
    double longest = 0;
    for (const Term& term : terms) longest = std::max(longest, packets.shares[term.packet]);
    return longest;
}

double nominal_load(const Broadcast& sent, const Packets& packets) {
    std::map<double, double> counts;  // by length, since a long sum would gather rounding errors
    for (const Xor& message : sent.messages) ++counts[nominal_length(message, packets)];
    double load = 0;
    for (const auto& [length, count] : counts) load += length * count;
    return load;
}

Bytes assemble_file(std::uint32_t file, const Cache& cache, Bytes arranged) {
    const Arrangement& arrangement = cache.arrangement(file);
    const std::size_t width = cache.symbol_bytes();
    arranged.resize(arrangement.starts.back() * width);
    for (Term packet{file}; packet.packet + 1 < arrangement.starts.size(); ++packet.packet) {
        const auto [first, count] = cache.place(packet);
        if (cache.holds(packet)) cache.add(packet, std::span(arranged).subspan(first * width, count * width));
    }
    Bytes whole = arranged;
    for (std::size_t at = 0; at < arrangement.order.size(); ++at)
        std::copy_n(&arranged[at * width], width, &whole[arrangement.order[at] * width]);
    return whole;
}

Bytes rebuild(std::uint32_t file, const Decoding& decoding, const Broadcast& sent, const Cache& cache,
              const Received& received) {
    FileDecoder decoder(sent, cache, received);
    std::size_t first = 0;
    for (const auto& [target, end] : decoding.steps) {
        decoder.find(target, std::span(decoding.equations).subspan(first, end - first));
        first = end;
    }
    return decoder.assemble(file);
}

}  // namespace hearsay
