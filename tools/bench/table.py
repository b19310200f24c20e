"""Rows of the Markdown table that the benchmarks print."""


def row(work: str, own: str, peer: str, result: str, target: str, is_met: bool) -> None:
    print(f"| {work} | {own} | {peer} | {result} | {target}{'' if is_met else ', missed'} |", flush=True)


def compare(work: str, own: str, peer: str, speedup: float, target: float) -> None:
    row(work, own, peer, f"{speedup:.2f}×", f"{target:g}×", speedup >= target)


def format_time(seconds: float) -> str:
    return f"{seconds * 1e6:.3g} µs" if seconds < 999.5e-6 else f"{seconds * 1e3:.3g} ms"


def compare_steps(work: str, own: float, peer_name: str, peer: float, target: float) -> None:
    compare(work, format_time(own), f"{peer_name}: {format_time(peer)}", peer / own, target)


def compare_rates(work: str, own: float, peer_name: str, peer: float, target: float) -> None:
    compare(work, f"{own / 1e6:.3g} M/s", f"{peer_name}: {peer / 1e6:.3g} M/s", own / peer, target)


def limit(work: str, value: float, most: float, unit: str) -> None:
    row(work, "", "", f"{value:.3g} {unit}", f"≤ {most:g} {unit}", value <= most)
