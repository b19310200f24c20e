# Functions that install dependencies. The scripts in this folder source this file.

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]; }

# Whether apt's package lists offer a version to install.
is_available() { [[ $(LC_ALL=C apt-cache policy "$1" 2>/dev/null) =~ Candidate:\ [0-9] ]]; }

# Root, or a user who is likely to be allowed sudo. This never asks for a password.
can_be_root() {
    (($(id -u) == 0)) && return
    command -v sudo >/dev/null || return
    sudo -n true 2>/dev/null || [[ " $(id -nG) " =~ \ (sudo|admin)\  ]]
}

# Runs apt-get as root, without questions.
apt_get() {
    local as_root=()
    (($(id -u) == 0)) || as_root=(sudo)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@" >/dev/null
}

install_packages() {
    local with_sudo=""
    (($(id -u) == 0)) || with_sudo=" with sudo"
    echo "Installing$with_sudo: $*" >&2
    # One broken third-party repository makes the update fail, although the other lists are usable.
    apt_get update || echo "apt-get update failed. Using the existing package lists." >&2
    apt_get install -y --no-install-recommends "$@"
}

# Installs the missing packages with apt, and fails if it cannot.
need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This system does not use apt. Make sure that it has the equivalents of these packages: $*" >&2
        return
    fi
    local package missing=() unavailable=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if (($(id -u) != 0)) && ! command -v sudo >/dev/null; then
        echo "Cannot install packages without sudo. Ask an administrator to run: apt-get install ${missing[*]}" >&2
        return 2
    fi
    install_packages "${missing[@]}" && return
    for package in "${missing[@]}"; do
        is_available "$package" || unavailable+=("$package")
    done
    if ((${#unavailable[@]})); then
        echo "apt cannot find these required packages: ${unavailable[*]}" >&2
        echo "On Ubuntu, enable the universe repository and try again: sudo add-apt-repository universe" >&2
    fi
    echo "The packages were not installed. To build without apt, set HEARSAY_PACKAGES=conda." >&2
    return 2
}

# Installs the missing packages that apt offers, and never fails. A system without them is not asked for a password.
want_packages() {
    local package missing=()
    for package in "$@"; do
        if ! is_installed "$package" && is_available "$package"; then
            missing+=("$package")
        fi
    done
    ((${#missing[@]})) && can_be_root || return 0
    install_packages "${missing[@]}" || echo "Continuing without these optional packages: ${missing[*]}" >&2
}

# Prints the path of micromamba, mamba or conda, or nothing if there is none.
find_conda() { type -P micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}" | head -1 || true; }

# need_conda FOLDER PACKAGE...: creates a conda environment, unless the folder already has exactly these packages.
need_conda() {
    local conda folder=$1
    shift
    [[ -e "$folder/complete" && $(<"$folder/complete") == "$*" ]] && return
    conda=$(find_conda)
    if [[ -z $conda ]]; then
        echo "Put micromamba, mamba or conda on the PATH. It is needed to install from conda-forge: $*" >&2
        return 2
    fi
    echo "Installing into $folder: $*" >&2
    "$conda" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2 || return
    echo "$*" >"$folder/complete"
}

# Debian, Ubuntu, or a distribution that is derived from one of them. The tests set HEARSAY_OS_RELEASE.
is_like_debian() {
    grep -Eqs '^ID(_LIKE)?=(.*[ "'\''])?(debian|ubuntu)([ "'\'']|$)' "${HEARSAY_OS_RELEASE:-/etc/os-release}"
}

can_use_apt() {
    is_like_debian && command -v apt-get >/dev/null || return
    # Few systems have libhpdf-dev by chance. If it is there, an administrator has installed hearsay's packages.
    can_be_root || is_installed libhpdf-dev
}

# enter_conda COMMAND...: creates the environment of environment.yml in build-env, and replaces the calling script with
# the command, run in that environment. Does nothing if the script is already running there.
enter_conda() {
    [[ -n ${HEARSAY_IN_CONDA:-} ]] && return
    local conda folder=$PWD/build-env
    conda=$(find_conda)
    if [[ -z $conda ]]; then
        echo "$1 needs packages from conda-forge. Put micromamba, mamba or conda on the PATH, and try again." >&2
        if [[ $1 != tools/package ]]; then
            echo "To use the system's libraries instead, set HEARSAY_PACKAGES=apt. See docs/how-to/install.md." >&2
        fi
        exit 2
    fi
    if ! cmp --silent environment.yml "$folder/complete"; then
        echo "Installing the packages of environment.yml into $folder" >&2
        rm -rf "$folder"
        # Choose packages for an old glibc, so that the build also runs on older clusters.
        local glibc
        glibc=$(printf '%s\n' 2.28 "$(getconf GNU_LIBC_VERSION | cut -d' ' -f2)" | sort -V | head -1)
        CONDA_OVERRIDE_GLIBC=$glibc CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
            "$conda" env create --quiet --prefix "$folder" --file environment.yml >&2
        # Not every mirror has this package. Without it, only the spectral gap of a large directed graph is missing.
        "$conda" install --yes --quiet --prefix "$folder" --override-channels --channel conda-forge spectralib \
            >/dev/null 2>&1 || echo "Skipping the optional package spectralib, which conda cannot install." >&2
        cp environment.yml "$folder/complete"
    fi
    [[ $conda == */conda ]] && set -- --no-capture-output "$@"
    HEARSAY_IN_CONDA=1 exec "$conda" run --prefix "$folder" "$@"
}

# Whether the libraries come from conda-forge. HEARSAY_PACKAGES decides first, then an earlier build, then the system.
uses_conda() {
    case ${HEARSAY_PACKAGES:-} in
        conda) return 0 ;;
        apt) return 1 ;;
        "") ;;
        *)
            echo "HEARSAY_PACKAGES must be apt or conda, but is \"$HEARSAY_PACKAGES\"." >&2
            exit 2
            ;;
    esac
    [[ -e build/CMakeCache.txt ]] && { grep -q /build-env/ build/CMakeCache.txt; return; }
    ! can_use_apt
}
