#pragma once

#include "sim/config/registry.hpp"

namespace hearsay {

void add_consensus(Registry& registry);
void add_dimix(Registry& registry);
void add_federated_qsgd(Registry& registry);
void add_quantized_dsgd(Registry& registry);
void add_dna_dp(Registry& registry);
void add_pdop(Registry& registry);
void add_dpdo(Registry& registry);
void add_decor(Registry& registry);
void add_dsgd(Registry& registry);
void add_gradient_tracking(Registry& registry);
void add_extra(Registry& registry);
void add_push_sum(Registry& registry);
void add_choco_sgd(Registry& registry);
void add_diffusion(Registry& registry);
void add_admm(Registry& registry);
void add_prox_skip(Registry& registry);
void add_exact_diffusion(Registry& registry);
void add_aug_dgm(Registry& registry);
void add_push_pull(Registry& registry);
void add_k_gt(Registry& registry);
void add_led(Registry& registry);
void add_qg_momentum(Registry& registry);
void add_motef(Registry& registry);
void add_lead(Registry& registry);
void add_gt_sarah(Registry& registry);
void add_fedavg(Registry& registry);
void add_scaffold(Registry& registry);
void add_ef21(Registry& registry);
void add_fednova(Registry& registry);
void add_feddyn(Registry& registry);
void add_diana(Registry& registry);
void add_marina(Registry& registry);
void add_error_feedback(Registry& registry);
void add_sign_sgd(Registry& registry);
void add_pairwise_gossip(Registry& registry);
void add_ad_psgd(Registry& registry);
void add_fedbuff(Registry& registry);
void add_server_optimizers(Registry& registry);
void add_bit_allocations(Registry& registry);

void add_learning(Registry& registry);

}  // namespace hearsay
