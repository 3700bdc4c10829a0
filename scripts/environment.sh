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

create_venv() {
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

# Sets $prefix and $environment_digest, and puts the environment's tools on PATH.
activate_environment() {
  local tool specification create
  tool=$(environment_tool)
  if [[ $tool == venv ]]; then
    prefix=$dev_home/venv-default specification=$root/requirements-dev.txt create=create_venv
  else
    prefix=$dev_home/conda-default specification=$root/environment.yml create=create_conda_environment
  fi
  environment_digest=$(cksum <"$specification")

  mkdir -p "$dev_home"
  (
    lock 9
    # The stamp is written last, so an interrupted set-up starts again.
    if [[ $(cat "$prefix/.complete" 2>/dev/null) != "$environment_digest" ]]; then
      note "creating $prefix from ${specification##*/}"
      rm -rf "$prefix"
      "$create"
      echo "$environment_digest" >"$prefix/.complete"
    fi
  ) 9>"$prefix.lock" >&2 </dev/null

  export PATH=$prefix/bin:$PATH
  if [[ $tool != venv ]]; then
    export CONDA_PREFIX=$prefix CC=$prefix/bin/cc CXX=$prefix/bin/c++
  fi
  unset PYTHONHOME
  export CCACHE_DIR=${CCACHE_DIR:-$dev_home/ccache}
}
