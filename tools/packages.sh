# Sourced by the scripts beside it.

# Installs those of these Debian packages that are missing.
need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian, so nothing is installed. The build needs the equivalents of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing${as_root[*]:+ with sudo}: ${missing[*]}" >&2
    if ((EUID != 0)) && ! command -v sudo >/dev/null; then
        echo "There is no sudo here. Ask an administrator to run: apt-get install ${missing[*]}" >&2
        return 2
    fi
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs conda-forge packages into a folder of their own, unless it has just these.
need_conda() {
    local folder=$1
    shift
    [[ -e "$folder/complete" && $(<"$folder/complete") == "$*" ]] && return
    if ! command -v micromamba >/dev/null; then
        echo "This needs micromamba on the PATH, to install from conda-forge: $*" >&2
        return 2
    fi
    echo "Installing into $folder: $*" >&2
    micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2
    echo "$*" >"$folder/complete"
}

can_use_apt() {
    grep -qs '^ID=debian' /etc/os-release && command -v apt-get >/dev/null || return
    ((EUID == 0)) || sudo -n true 2>/dev/null || id -nG | grep -qw sudo || dpkg-query -W libhpdf-dev >/dev/null 2>&1
}

# Runs the calling script again inside the environment of environment.yml, which it makes first, in build-env.
enter_conda() {
    [[ -n ${HEARSAY_IN_CONDA:-} ]] && return
    local conda folder=$PWD/build-env
    conda=$(type -P micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}" | head -1) || true
    if [[ -z $conda ]]; then
        echo "Without apt, hearsay gets its libraries from conda-forge. Put micromamba, mamba or conda on the PATH." >&2
        echo "To use the system's libraries instead, as on Ubuntu, set HEARSAY_PACKAGES=apt." >&2
        exit 2
    fi
    if ! cmp --silent environment.yml "$folder/complete"; then
        echo "Installing the packages of environment.yml into $folder" >&2
        rm -rf "$folder"
        # As for an old system, so that what is built here runs on older clusters too.
        local glibc
        glibc=$(printf '%s\n' 2.28 "$(getconf GNU_LIBC_VERSION | cut -d' ' -f2)" | sort -V | head -1)
        CONDA_OVERRIDE_GLIBC=$glibc CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
            "$conda" env create --quiet --prefix "$folder" --file environment.yml >&2
        # Not every mirror has this package. Without it, only the spectral gap of a large directed graph is missing.
        "$conda" install --yes --quiet --prefix "$folder" --override-channels --channel conda-forge spectralib \
            >/dev/null 2>&1 || echo "Building without Spectra, which this mirror does not have." >&2
        cp environment.yml "$folder/complete"
    fi
    [[ $conda == */conda ]] && set -- --no-capture-output "$@"
    HEARSAY_IN_CONDA=1 exec "$conda" run --prefix "$folder" "$@"
}

# Whether the libraries come from conda-forge. HEARSAY_PACKAGES=conda or apt settles it, and so does an earlier build.
uses_conda() {
    [[ -n ${HEARSAY_PACKAGES:-} ]] && { [[ $HEARSAY_PACKAGES == conda ]]; return; }
    [[ -e build/CMakeCache.txt ]] && { grep -q /build-env/ build/CMakeCache.txt; return; }
    ! can_use_apt
}
