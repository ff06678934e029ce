#!/usr/bin/env bash
# usage: check.sh JITKERN_PROGRAM SOURCE_FOLDER
set -uo pipefail
jitkern=$1
source_folder=$2
failures=0

fail() {
  echo "FAILED: $*"
  failures=$((failures + 1))
}

# prints WORDS ARGUMENTS...
prints() {
  local output
  output=$("$jitkern" "${@:2}" 2>&1)
  [[ $? == 0 && $output == *"$1"* ]] || fail "jitkern ${*:2}: $output"
}

# refuses WORDS ARGUMENTS...: with status 1, and one line on stderr.
refuses() {
  local output
  output=$("$jitkern" "${@:2}" 2>&1 >/dev/null)
  [[ $? == 1 && $output == "jitkern: "*"$1"* && $output != *$'\n'* ]] ||
    fail "jitkern ${*:2}: $output"
}

"$jitkern" list --markdown | diff - "$source_folder/docs/catalog.md" ||
  fail "run: jitkern list --markdown >docs/catalog.md"

for command in info list demo bench explain check dump; do
  prints "  jitkern $command" "$command" --help
done
prints 'Subcommands'
prints 'L1d' info
prints 'epsilon = 1e-05' list Layer_Norm
prints 'VGelu' demo
prints 'reference' check
prints 'rows=6 n=10' bench softmax '[2, 3, 10]' --dtype F64
prints 'rows=1 h=20 w=16' bench seq_pool 'H = 20' w=16 -a 'type = avg'
prints '"shape": {"m": 2, "n": 3, "k": 4}' bench matmul 2X3×4 --json
prints 'MXFP4' bench gemm 2x20x32
prints '"format": "Q4_K", "compute": "i8"' bench Gemm n=9 -a format=q4_k -a Compute=I8 --json
prints 'vaddps' dump add 57 --isa avx2
prints '200000x200000x200000' dump matmul 200000x200000x200000 --isa avx2
prints 'peephole' dump lstm_ct_ht 8 --isa avx2
prints 'zmm' dump add 57 --isa AVX512
prints 'b[column]' explain 'Y = Gelu(x + b)' 'x = ?x384' b=384
prints 'weights packed' explain 'matmul(x, w)' 'x=[?, 8]' w=8x4 -c w
prints 'Interpreter' bench 'silu(a) * b' 3x50 -t f64
prints '"kernels": 1' bench 'y = layer_norm(x, epsilon = 1e-6)' 2x9 --json
prints 'LayerNorm f32' bench layer-norm 2x8
prints 'Interpreter' bench 'layer - norm' 2x8
prints 'Interpreter' bench a-b 2x8
prints 'RMSNorm' list 'rms norm'
prints 'reference' check Add-Relu
prints 'AdamW' dump adam-w 8 --isa avx2 -a weight-decay=0.1
prints 'rows=2 n=384' bench softmax 2,384
prints 'VAdd_f32_768' dump add '[2,384]' --isa avx2 -o /dev/null

refuses 'Q4_0, Q4_1' bench gemm -a format=q7_k
refuses 'k = 100' bench gemm 1x1x100 -a format=q8_0
refuses 'three positive sizes' bench gemm 4x4
refuses 'did you mean LayerNorm?' bench layer-nrom
refuses "a kernel's name" explain layer-norm
for shape in 1,024 1,536 '1 024' n=1,536 '[1,024]' 1,000,000; do
  refuses 'ambiguous' bench add "$shape"
done
refuses 'ambiguous' bench softmax 4,096
refuses 'ambiguous' bench matmul 1,536x384
refuses 'ambiguous' bench 'a + b' 16x1,536
refuses 'line 1, column 8' explain 'y = x +'
refuses 'no input "z"' explain 'y = x' z=3
refuses 'needs fixed sizes' bench 'y = x' 'x=?x3'
refuses 'did you mean Softmax?' bench sofmax
refuses 'kernel is required' bench
refuses 'frobnicate' frobnicate
refuses '"12y"' bench add 12y
refuses '"n=-3"' bench add n=-3
refuses 'by default m=' bench matmul 64x64
refuses 'too large' bench matmul 2000000x2000000x2000000
refuses 'f32 or f64' bench add --dtype i8
refuses 'does not divide' bench softmax 10 -a remain=3
refuses 'NAME=VALUE' bench softmax -a remain
refuses 'no optional operand' bench add --without y
refuses 'cannot write' dump add --isa avx2 -o "$source_folder/no/such/folder"
JITKERN_MAX_ISA=sse refuses 'JITKERN_MAX_ISA' info

((failures == 0))
