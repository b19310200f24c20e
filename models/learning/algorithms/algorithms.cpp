#include "models/learning/algorithms/algorithms.hpp"

namespace hearsay {

void add_learning(Registry& registry) {
    for (const auto add : {add_consensus,
                           add_dimix,
                           add_federated_qsgd,
                           add_quantized_dsgd,
                           add_dna_dp,
                           add_pdop,
                           add_dpdo,
                           add_decor,
                           add_dsgd,
                           add_gradient_tracking,
                           add_extra,
                           add_push_sum,
                           add_choco_sgd,
                           add_diffusion,
                           add_admm,
                           add_prox_skip,
                           add_exact_diffusion,
                           add_aug_dgm,
                           add_push_pull,
                           add_k_gt,
                           add_led,
                           add_qg_momentum,
                           add_motef,
                           add_lead,
                           add_gt_sarah,
                           add_fedavg,
                           add_scaffold,
                           add_ef21,
                           add_fednova,
                           add_feddyn,
                           add_diana,
                           add_marina,
                           add_error_feedback,
                           add_sign_sgd,
                           add_pairwise_gossip,
                           add_ad_psgd,
                           add_fedbuff,
                           add_server_optimizers,
                           add_bit_allocations}) {
        add(registry);
    }
}

}  // namespace hearsay
