#pragma once

#include <cstddef>
#include <filesystem>

// Input that exceeds one of these is rejected. docs/limits.md lists them.
namespace hearsay::limits {

constexpr std::size_t kScenarioBytes = 64U << 20U;
constexpr std::size_t kNesting = 32;
constexpr std::size_t kKeysInObject = 10'000;
constexpr std::size_t kFileBytes = std::size_t{4} << 30U;  ///< after decompression
constexpr std::size_t kExpansion = 200;                    ///< decompression ratio, beyond the first 64 MiB
constexpr std::size_t kNodes = 20'000'000;
constexpr std::size_t kLinks = 400'000'000;
constexpr std::size_t kListedPairs = 50'000'000;  ///< links among nodes that may all meet, if each needs its own state
constexpr std::size_t kWaypoints = 50'000'000;
constexpr std::size_t kPackets = 100'000'000;  ///< in one message on a lossy link
constexpr std::size_t kDimension = 100'000'000;
constexpr std::size_t kRuns = 1'000'000;
constexpr std::size_t kRows = 1'000'000;  ///< metric rows per run
constexpr std::size_t kRoundsAhead = 1'000'000;
constexpr std::size_t kBytesAhead = std::size_t{1} << 30U;  ///< per sender, beyond its first 10,000 rounds
constexpr std::size_t kExchanges = 65'535;                  ///< per round
constexpr double kSlotsPerMessage = 1e9;                    ///< expected slots on a broadcast channel

/// The bytes that this process may use: the minimum of physical memory, its cgroup limit and its own limit.
double memory();
/// The lowest memory limit of this process's cgroup and its ancestors, in the file system at `root`.
double control_group_memory(const std::filesystem::path& root);
/// The maximum size of a data file on this machine.
std::size_t data_bytes();
/// The maximum decompressed size of a compressed file of this size.
std::size_t unpacked_bytes(std::size_t packed);

}  // namespace hearsay::limits
