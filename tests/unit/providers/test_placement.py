import pytest

from parity.providers.base import Refused
from parity.providers.placement import Placed, count_cpu_fallback

RESHAPED = """(float[N, 3] x) => (float[A, B] y) {
    [shape] s = Shape(x)  [size] m = Abs(s)  [half] h = Cast<to=10>(x)  [view] r = Reshape(h, m)
    [sine] t = Sin(r)  [cosine] c = Cos(t)  [full] y = Cast<to=1>(c)
}"""
OPS = {"shape": "Shape", "size": "Abs", "half": "Cast", "view": "Reshape", "sine": "Sin", "cosine": "Cos"}


def count(path, *on_cpu):
    placed = [Placed("CPU" if name in on_cpu else "GPU", name, op) for name, op in OPS.items()]
    return count_cpu_fallback(path, placed, "GPU", "CPU")


def test_shape_arithmetic_on_the_cpu_is_no_fallback(graph):
    assert count(graph(RESHAPED), "shape", "size") == 0
    assert count(graph(RESHAPED), "shape", "size", "sine") == 1


def test_casts_reshapes_and_shape_arithmetic_on_the_gpu_do_not_make_a_gpu_run(graph):
    with pytest.raises(Refused, match=r"GPU took none of the computing nodes \(Cos, Sin\): they fell to CPU"):
        count(graph(RESHAPED), "sine", "cosine")


def test_a_graph_that_computes_nothing_is_not_refused(graph):
    path = graph("(float[2, 3] x) => (float[2, 3] y) { [flat] y = Flatten(x) }")
    assert count_cpu_fallback(path, [Placed("GPU", "flat", "Flatten")], "GPU", "CPU") == 0


def test_a_branch_reads_the_outer_graphs_data(graph):
    path = graph("""(float[N] x) => (float[N] y) {
        [count] n = Size(x)  [any] c = Cast<to=9>(n)
        [choose] z = If(c) <then_branch = a () => (float[N] p) { [sine] p = Sin(x) },
                            else_branch = b () => (float[N] q) { [same] q = Identity(x) }>
        [cosine] y = Cos(z)
    }""")
    placed = [Placed("GPU", "cosine", "Cos"), Placed("CPU", "sine", "Sin")]
    assert count_cpu_fallback(path, placed, "GPU", "CPU") == 1


def test_control_flow_alone_on_the_gpu_is_not_a_gpu_run(graph):
    path = graph("""(float[N] x, bool c) => (float[N] y) {
        [choose] y = If(c) <then_branch = a () => (float[N] p) { [sine] p = Sin(x) },
                            else_branch = b () => (float[N] q) { [cosine] q = Cos(x) }>
    }""")
    placed = [Placed("GPU", "choose", "If"), Placed("CPU", "sine", "Sin"), Placed("CPU", "cosine", "Cos")]
    with pytest.raises(Refused, match="took none"):
        count_cpu_fallback(path, placed, "GPU", "CPU")
