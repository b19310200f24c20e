"""Searches for DSGD's step size with Optuna. Each trial is a study of three seeds."""

import optuna

import hearsay

SCENARIO = {
    "network": {"topology": {"type": "ring", "nodes": 8}},
    "problem": {"type": "quadratic", "dimension": 10},
    "algorithm": {"type": "dsgd"},
    "stop": {"rounds": 50},
    "repeats": 3,
}


def objective(trial: optuna.Trial) -> float:
    step = trial.suggest_float("step", 1e-3, 10, log=True)
    runs = hearsay.run(SCENARIO, set={"algorithm.step": step}).runs
    if any(run.status != "ok" for run in runs):
        return float("inf")  # a mean over the other seeds would hide the failure
    return float(sum(run.metrics["error"] for run in runs) / len(runs))


if __name__ == "__main__":
    search = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    search.optimize(objective, n_trials=30)
    print(search.best_params["step"], search.best_value)
