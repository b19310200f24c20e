#pragma once

#include <cstddef>
#include <filesystem>

// Input past one of these is refused. docs/limits.md lists them.
namespace hearsay::limits {

constexpr std::size_t kScenarioBytes = 64U << 20U;
constexpr std::size_t kNesting = 32;
constexpr std::size_t kKeysInObject = 10'000;
constexpr std::size_t kFileBytes = std::size_t{4} << 30U;  ///< after decompression
constexpr std::size_t kExpansion = 200;                    ///< of a compressed file, beyond the first 64 MiB
constexpr std::size_t kNodes = 20'000'000;
constexpr std::size_t kLinks = 400'000'000;
constexpr std::size_t kDimension = 100'000'000;
constexpr std::size_t kRuns = 1'000'000;
constexpr std::size_t kRows = 1'000'000;  ///< of metrics, in one run
constexpr std::size_t kRoundsAhead = 1'000'000;
constexpr std::size_t kBytesAhead = std::size_t{1} << 30U;  ///< of one sender, beyond its first 10,000 rounds
constexpr std::size_t kExchanges = 65'535;                  ///< in a round
constexpr double kSlotsPerMessage = 1e9;                    ///< that it is expected to need on a broadcast channel

/// The bytes that this process may use: the least of the machine's memory, its control group's and its own limit.
double memory();
/// The least limit of this process's control group and of those above it, in the file system at `root`.
double control_group_memory(const std::filesystem::path& root);
/// The most that a data file may hold here.
std::size_t data_bytes();
/// The same for a compressed file of this size.
std::size_t unpacked_bytes(std::size_t packed);

}  // namespace hearsay::limits
