# shellcheck shell=bash
# Makes and activates the environment of ./dev. It lives outside the checkout, so checkouts share it.

dev_home=${OPENREG_DEV_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/openreg-conform}

note() { echo "dev: $*" >&2; }

# Two commands started together must not set up or build the same folder at once.
lock() { if command -v flock >/dev/null; then flock "$1"; fi; }

# OPENREG_DEV_TOOL picks one of micromamba, mamba, conda and venv.
environment_tool() {
  if [[ -n ${OPENREG_DEV_TOOL:-} ]]; then
    echo "$OPENREG_DEV_TOOL"
    return
  fi
  command -v micromamba || command -v mamba || command -v conda || echo venv
}

create_conda_environment() {
  case $(basename "$tool") in
    micromamba) "$tool" create --yes --quiet --prefix "$prefix" --file "$specification" ;;
    *) "$tool" env create --yes --quiet --prefix "$prefix" --file "$specification" ;;
  esac
}

create_venv_environment() {
  local program
  for program in python3 "${CXX:-c++}"; do
    if ! command -v "$program" >/dev/null; then
      note "found no conda tool and no $program: install micromamba, or Python 3.10+ and a C++20 compiler"
      return 1
    fi
  done
  python3 -m venv "$prefix"
  "$prefix/bin/python" -m pip install --quiet --requirement "$specification"
}

# The lines of an environment's file, with the PyTorch of $torch_version if that is set. conda-forge has the
# older ones as generic builds for Python 3.12.
for_torch_version() {
  local edits=(-e '/^ *#/d')
  if [[ -n $torch_version ]]; then
    edits+=(-e 's/^  - python=.*/  - python=3.12/' -e "s/^  - pytorch=.*/  - pytorch=$torch_version.*=cpu_generic*/"
      -e "s/^torch==.*/torch==$torch_version.*/")
  fi
  sed "${edits[@]}"
}

# Sets $prefix and $compiler, and puts the environment's tools on PATH.
activate_environment() {
  local tool specification contents kind
  tool=$(environment_tool)
  if [[ $tool == venv ]]; then
    kind=venv specification=$root/requirements-dev.txt
  else
    kind=conda specification=$root/environment.yml
  fi
  contents=$(for_torch_version <"$specification")
  # Named by its contents, so that checkouts with different ones do not replace each other's.
  prefix=$dev_home/$kind-$(cksum <<<"$contents" | cut -d' ' -f1)

  mkdir -p "$dev_home"
  (
    lock 9
    # The stamp is written last, so an interrupted set-up starts again.
    if [[ ! -e $prefix/.complete ]]; then
      note "creating $prefix from ${specification##*/}"
      rm -rf "$prefix"
      specification=$prefix.${specification##*.}
      echo "$contents" >"$specification"
      "create_${kind}_environment"
      touch "$prefix/.complete"
    fi
  ) 9>"$prefix.lock" >&2 </dev/null

  export PATH=$prefix/bin:$PATH
  compiler=${CXX:-c++}
  if [[ $kind == conda ]]; then
    compiler=$prefix/bin/clang++
    export CONDA_PREFIX=$prefix CC=$prefix/bin/cc CXX=$prefix/bin/c++
  fi
  unset PYTHONHOME
  export CCACHE_DIR=${CCACHE_DIR:-$dev_home/ccache}
}
