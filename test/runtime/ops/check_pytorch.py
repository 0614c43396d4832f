"""Compare each operator's result and gradients with PyTorch's, computed in float64 from the same inputs.

    python3 check_pytorch.py build/test/bin/export_op_cases float64 float32 bfloat16 float16

Set AD_TEST_DEVICE=cuda to check the CUDA backend. PyTorch always runs on the CPU.
"""

import json
import math
import subprocess
import sys
import warnings

try:
    import torch
    import torch.nn.functional as F
except ImportError:
    sys.exit(77)

# Errors are allowed this many roundings of a tensor's largest element, or of 1 if that is larger, since
# inputs and seeds are of that size. The 16-bit types compute in float32, and so round only a few times.
ROUNDINGS = {torch.float64: 256, torch.float32: 64, torch.bfloat16: 4, torch.float16: 4}


def attend(query, *arguments, **options):
    if query.dim() > 2 and query.size(-3) == 0:
        raise ValueError("PyTorch 2.11 divides by the number of heads, and crashes")
    return F.scaled_dot_product_attention(query, *arguments, **options)


def closed_clamp(x, low, high):
    """torch.clamp, whose gradient passed at the bounds themselves until PyTorch 2.14."""
    result = torch.clamp(x, low, high)
    return result if torch.__version__ < (2, 14) else torch.where((x == low) | (x == high), x, result)


def read_records(stream):
    while line := stream.readline():
        record = json.loads(line)
        tensors = {}
        for name, dtype, shape in record["tensors"]:
            data = bytearray(stream.read(8 * math.prod(shape)))
            values = torch.frombuffer(data, dtype=torch.float64) if data else torch.empty(0)
            tensors[name] = values.reshape(shape).to(getattr(torch, dtype))
        yield record, tensors


def difference(ours, expected, computed_in):
    """Say how our tensor differs from PyTorch's, or return None."""
    if ours.shape != expected.shape:
        return f"shape {list(ours.shape)}, not {list(expected.shape)}"
    if not ours.is_floating_point():
        return None if torch.equal(ours, expected) else "other values"
    rounded = expected.to(ours.dtype)
    finite = rounded.isfinite()
    if not finite.all():
        if not torch.allclose(ours[~finite], rounded[~finite], equal_nan=True):
            return "other infinities or NaNs"
        ours, expected = ours[finite], expected[finite]
    if ours.numel() == 0:
        return None
    error = (ours.double() - expected).abs().max().item()
    unit = max(ROUNDINGS[d] * torch.finfo(d).eps for d in (ours.dtype, computed_in) if d.is_floating_point)
    allowed = unit * max(expected.abs().max().item(), 1)
    return None if error <= allowed else f"an error of {error:.3g}, above {allowed:.3g}"


def problems_of(record, ours, dtype):
    def widened(tensor):
        return tensor.double() if tensor.dtype == dtype and not fixes_dtypes else tensor

    fixes_dtypes = "float16:" in record["name"] or "float32:" in record["name"]
    inputs = {
        name: widened(ours[name]).requires_grad_(ours[name].is_floating_point())
        for name in "abcd"
        if name in ours
    }
    try:
        result = eval(
            record["pytorch"],
            {"torch": torch, "F": F, "attend": attend, "closed_clamp": closed_clamp, **inputs},
        )
    except (RuntimeError, IndexError, ValueError) as error:
        # PyTorch refuses some empty inputs that have a plain answer.
        if not record["error"] and not record["is_empty"]:
            yield f"only PyTorch refuses it: {error}"
        return
    if record["error"]:
        yield f"only we refuse it: {record['error']}"
        return

    result_dtype = dtype if result.dtype == torch.float64 and not fixes_dtypes else result.dtype
    if ours["result"].dtype != result_dtype:
        yield f"the result is {ours['result'].dtype}, not {result_dtype}"
    elif problem := difference(ours["result"], result.detach(), result_dtype):
        yield f"the result has {problem}"
    if result.requires_grad and result.shape == ours["seed"].shape:
        result.backward(ours["seed"].to(result.dtype))
    for name, value in inputs.items():
        zero = torch.zeros_like(ours[name])
        gradient = ours.get(f"d_{name}", zero)
        if gradient.dtype != zero.dtype:
            yield f"d_{name} is {gradient.dtype}, not {zero.dtype}"
        elif problem := difference(gradient, zero if value.grad is None else value.grad, result_dtype):
            yield f"d_{name} has {problem}"


def check(program, dtype_name):
    count = failures = 0
    with subprocess.Popen([program, dtype_name], stdout=subprocess.PIPE) as process:
        for record, tensors in read_records(process.stdout):
            count += 1
            for problem in problems_of(record, tensors, getattr(torch, dtype_name)):
                failures += 1
                print(f"{dtype_name}: {record['name']}: {problem}")
    if process.returncode != 0:
        sys.exit(process.returncode)
    print(f"{dtype_name}: {count} variants, {failures} failures")
    return count > 0 and failures == 0


def main():
    program, *dtype_names = sys.argv[1:]
    warnings.simplefilter("ignore")
    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(1)
    verdicts = [check(program, name) for name in dtype_names]
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
