"""MindSpore's GraphProto, made to order."""

from stepscope.transport.protobuf import integer, nested, text

DT_FLOAT32, DT_TENSOR = 11, 14


def tensor_type(shape=(2, 3)):
    dims = b"".join(nested(1, integer(1, size)) for size in shape)
    return integer(1, DT_TENSOR) + nested(2, integer(1, DT_FLOAT32) + nested(2, dims))


def graph(operators, name="kernel_graph_0", root=None):
    """`operators` maps each full name, as SCOPE/TYPE-opN, to its inputs. Any other input is a parameter.

    The Nth operator is made at line N of net.py.
    """
    ids = {full_name: str(number) for number, full_name in enumerate(operators, 1)}
    parameters = dict.fromkeys(each for inputs in operators.values() for each in inputs if each not in ids)
    parts = [text(2, name), b"" if root is None else text(6, str(root))]
    for full_name, inputs in operators.items():
        scope, _, last = full_name.rpartition("/")
        kind = last.partition("-")[0]
        node = b"".join(nested(1, text(1, ids.get(each, each))) for each in inputs)
        node += text(2, ids[full_name]) + text(3, kind) + text(4, scope) + nested(6, tensor_type())
        node += text(8, full_name) + text(9, f"# In file net.py:{ids[full_name]}/y = {kind}(x)/")
        parts.append(nested(1, node))
    parts += [nested(3, text(1, each) + nested(2, tensor_type())) for each in parameters]
    return b"".join(parts)


def chain(length):
    """Operators in a row, a hundred to a scope."""
    names = [f"Default/block{number // 100}/Op{number % 100}-op{number}" for number in range(length)]
    return {name: names[number - 1 : number] for number, name in enumerate(names)}


MATMUL, RELU = "Default/fc/MatMul-op1", "Default/act/ReLU-op2"
GRADIENT, UPDATE = "Gradients/Default/act/ReluGrad-op3", "Default/optimizer-SGD/SGD-op4"
WEIGHT = "Default/fc/fc.weight"
NET = {MATMUL: ["inputs0", "fc.weight"], RELU: [MATMUL], GRADIENT: [RELU], UPDATE: [GRADIENT, "fc.weight"]}
