# shellcheck shell=bash disable=SC2154
# The parts of `./dev test --long`. It is sourced by ./dev, whose variables and functions it uses.

# `default` is what `./dev test` runs. The others are named by the tests' `long` marks.
pytest_parts=(default faults variants models repeats large sanitizers fuzz install slurm)
# Too slow for every `--long`: they run only when named.
named_parts=(deep)
other_parts=(torch-2.10 torch-2.13 torch-2.15 torch-2.16 lint)

check_parts() {
  local part names
  IFS=, read -ra names <<<"${parts:-,}"
  for part in "${names[@]}"; do
    if [[ " ${pytest_parts[*]} ${named_parts[*]} ${other_parts[*]} " != *" $part "* && ! $part =~ ^torch-2\.[0-9]+$ ]]; then
      note "--long has no part '$part'; it has: ${pytest_parts[*]} ${named_parts[*]} ${other_parts[*]}" && exit 2
    fi
  done
}

# Another PyTorch gets a build, the runs on the reference backend, and the faults that depend on the version.
run_on_torch() {
  env PATH="$callers_path" PYTHONPATH="$callers_python_path" \
    ./dev exec --torch "$1" python -m pytest "${pytest_workers[@]}" -m each_torch "${@:2}"
}

# Adds a line to the file $summary. A part that fails does not stop the next.
run_part() {
  local name=$1 start=$SECONDS result=passed
  "${@:2}" || result=FAILED
  printf '%s in %d min %02d s: %s\n' $result $(((SECONDS - start) / 60)) $(((SECONDS - start) % 60)) "$name" >>"$summary"
}

# These use one core for most of their time, so several run at once. Each prints when it ends.
run_part_beside_others() {
  while (($(jobs -pr | wc -l) >= $(nproc))); do wait -n || true; done
  { output=$(run_part "$@" 2>&1) && echo "$output"; } &
}

# Runs those that $parts names. Arguments go to pytest, and rule out the parts that they cannot narrow.
run_parts() {
  local part names in_pytest='' others=() summary lines
  IFS=, read -ra names <<<"$parts"
  if [[ $parts == all ]]; then
    names=("${pytest_parts[@]}")
    [[ $# != 0 || -n $torch_version ]] || names+=("${other_parts[@]}")
  fi
  for part in "${names[@]}"; do
    case $part in
      lint | torch-*) others+=("$part") ;;
      *) in_pytest+=${in_pytest:+,}$part ;;
    esac
  done

  [[ -z $in_pytest && " ${others[*]} " != *" lint "* ]] || build
  summary=$(mktemp)
  [[ $# != 0 || ,$in_pytest, != *,default,* ]] || run_part Catch2 run_ctest
  # In one session, so that no core waits for the end of a part.
  [[ -z $in_pytest ]] || run_part "$in_pytest" run_pytest --parts "$in_pytest" "$@"
  for part in "${others[@]}"; do
    case $part in
      lint) run_part_beside_others lint python -m scripts.lint --all "$build_dir" ;;
      *) run_part_beside_others "$part" run_on_torch "${part#torch-}" "$@" ;;
    esac
  done
  wait
  lines=$(<"$summary") && rm "$summary" && echo "$lines"
  # A part that was killed has left no line.
  [[ $lines != *FAILED* && $(grep -cE ': (lint|torch-.*)$' <<<"$lines") == "${#others[@]}" ]]
}
