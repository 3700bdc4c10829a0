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

# conda-forge has these besides the one in environment.yml, as generic builds for Python 3.12. Any other
# version comes from PyPI.
conda_torch_versions=(2.10 2.13)

create_conda_environment() {
  case $(basename "$tool") in
    micromamba) "$tool" create --yes --quiet --prefix "$prefix" --file "$1" ;;
    *) "$tool" env create --yes --quiet --prefix "$prefix" --file "$1" ;;
  esac
}

create_venv_environment() {
  local program
  for program in python3 "$compiler"; do
    if ! command -v "$program" >/dev/null; then
      note "found no conda tool and no $program: install micromamba, or Python 3.10+ and a C++20 compiler"
      return 1
    fi
  done
  python3 -m venv "$prefix"
  # Most of PyTorch's modules are never imported, so they are compiled at first use.
  "$prefix/bin/python" -m pip install --quiet --no-compile --requirement "$1"
}

# enter_environment KIND FILE [SED-ARGUMENT...] makes the environment of the edited file if it is missing,
# sets $prefix, and puts it first on PATH and in $prefixes.
enter_environment() {
  local kind=$1 file=$2 contents
  contents=$(sed -e '/^ *#/d' "${@:3}" "$root/$file")
  # Named by its contents and by what it rests on, so that checkouts do not replace each other's.
  prefix=$dev_home/$kind-$(cksum <<<"$contents$prefixes" | cut -d' ' -f1)

  mkdir -p "$dev_home"
  (
    lock 9
    # The stamp is written last, so an interrupted set-up starts again.
    if [[ ! -e $prefix/.complete ]]; then
      note "creating $prefix from $file"
      rm -rf "$prefix"
      echo "$contents" >"$prefix.${file##*.}"
      "create_${kind}_environment" "$prefix.${file##*.}"
      touch "$prefix/.complete"
    fi
  ) 9>"$prefix.lock" >&2 </dev/null

  export PATH=$prefix/bin:$PATH
  prefixes=$prefix${prefixes:+;$prefixes}
}

enter_conda() {
  enter_environment conda environment.yml "$@"
  compiler=$prefix/bin/clang++
  export CONDA_PREFIX=$prefix CC=$prefix/bin/cc CXX=$prefix/bin/c++
}

enter_venv() {
  enter_environment venv requirements-dev.txt ${torch_version:+-e "s/^torch==.*/torch==$torch_version.*/"}
}

# Sets $prefix, which has Python and the PyTorch of $torch_version; $prefixes, where CMake finds libraries;
# and $compiler.
activate_environment() {
  local tool
  tool=$(environment_tool)
  compiler=${CXX:-c++} prefixes=''
  # Without cached bytecode every worker would compile its modules again.
  unset PYTHONHOME PYTHONDONTWRITEBYTECODE
  if [[ $tool == venv ]]; then
    enter_venv
  elif [[ -z $torch_version ]]; then
    enter_conda
  elif [[ " ${conda_torch_versions[*]} " == *" $torch_version "* ]]; then
    enter_conda -e 's/^  - python=.*/  - python=3.12/' \
      -e "s/^  - pytorch=.*/  - pytorch=$torch_version.*=cpu_generic*/"
  else
    # conda still supplies Python, the compiler and the C++ libraries. Its PyTorch is left out, or the
    # compiler and the loader would find that one first.
    enter_conda -e '/^  - pytorch=/d' -e '/^  - numpy/d'
    enter_venv
  fi
  export CCACHE_DIR=${CCACHE_DIR:-$dev_home/ccache} OPENREG_TIDY_CACHE=$dev_home/tidy
}
