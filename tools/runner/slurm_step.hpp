#pragma once

namespace hearsay {

/// Whether SLURM_PROCID and SLURM_STEP_NUM_TASKS describe this process, so that the step's other tasks run the same
/// command. An interactive shell has those variables too, and a batch job inherits them from where it was submitted.
bool is_task_of_slurm_step();

}  // namespace hearsay
