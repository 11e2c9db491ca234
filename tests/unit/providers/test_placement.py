from parity.providers.placement import Computation, Placed, none_taken, split_warning

RESHAPED = """(float[N, 3] x) => (float[A, B] y) {
    [shape] s = Shape(x)  [size] m = Abs(s)  [half] h = Cast<to=10>(x)  [view] r = Reshape(h, m)
    [sine] t = Sin(r)  [cosine] c = Cos(t)  [full] y = Cast<to=1>(c)
}"""
OPS = {"shape": "Shape", "size": "Abs", "half": "Cast", "view": "Reshape", "sine": "Sin", "cosine": "Cos"}


def on(*cpu):
    return [Placed("CPU" if name in cpu else "GPU", name, op) for name, op in OPS.items()]


def fallen(path, placed):
    return sum(node.provider == "CPU" for node in Computation(path).among(placed))


def refusal(path, placed):
    computation = Computation(path)
    return none_taken(computation, computation.among(placed), "GPU")


def test_shape_arithmetic_on_the_cpu_is_no_fallback(graph):
    assert fallen(graph(RESHAPED), on("shape", "size")) == 0
    assert fallen(graph(RESHAPED), on("shape", "size", "sine")) == 1


def test_casts_reshapes_and_shape_arithmetic_on_the_gpu_do_not_make_a_gpu_run(graph):
    why = refusal(graph(RESHAPED), on("sine", "cosine"))
    assert why.startswith("GPU took none of the computing nodes (Cos, Sin): they fell to CPU")


def test_a_half_node_that_fell_to_the_cpu_counts_as_fp32(graph):
    computation = Computation(graph(RESHAPED))
    assert (computation.types(), computation.types(widened=["sine"])) == ({"fp16": 2}, {"fp32": 1, "fp16": 1})


def test_only_a_large_share_or_a_heavy_node_on_other_providers_gets_a_warning():
    def warning(taken, others, op="Mul"):
        return split_warning([Placed("TRT", "", "Conv")] * taken + [Placed("CUDA", "", op)] * others, "TRT")

    assert warning(1, 299).startswith("TRT took only 1 of 300 computing nodes: CUDA ran 299 (Mul)")
    assert warning(299, 1) is warning(0, 0) is None
    assert "CUDA ran 1 (LSTM)" in warning(299, 1, "LSTM")


def test_a_graph_that_computes_nothing_is_not_refused(graph):
    path = graph("(float[2, 3] x) => (float[2, 3] y) { [flat] y = Flatten(x) }")
    assert refusal(path, [Placed("CPU", "flat", "Flatten")]) is None


def test_a_branch_reads_the_outer_graphs_data(graph):
    path = graph("""(float[N] x) => (float[N] y) {
        [count] n = Size(x)  [any] c = Cast<to=9>(n)
        [choose] z = If(c) <then_branch = a () => (float[N] p) { [sine] p = Sin(x) },
                            else_branch = b () => (float[N] q) { [same] q = Identity(x) }>
        [cosine] y = Cos(z)
    }""")
    placed = [Placed("GPU", "cosine", "Cos"), Placed("CPU", "sine", "Sin")]
    assert fallen(path, placed) == 1


def test_control_flow_alone_on_the_gpu_is_not_a_gpu_run(graph):
    path = graph("""(float[N] x, bool c) => (float[N] y) {
        [choose] y = If(c) <then_branch = a () => (float[N] p) { [sine] p = Sin(x) },
                            else_branch = b () => (float[N] q) { [cosine] q = Cos(x) }>
    }""")
    placed = [Placed("GPU", "choose", "If"), Placed("CPU", "sine", "Sin"), Placed("CPU", "cosine", "Cos")]
    assert "took none" in refusal(path, placed)
