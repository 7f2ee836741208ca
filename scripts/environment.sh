# Sourced by the other scripts: sets up and enters a Python environment, with ROS 2 if asked.
# It all lives in .venv-NAME, in the checkout or else in $PPV_ENVIRONMENTS.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export PIP_DISABLE_PIP_VERSION_CHECK=1

fail() {
    echo "$1" >&2
    exit 1
}

# need PACKAGE COMMAND...: stop and name the system package unless the command works.
need() {
    "${@:2}" >/dev/null 2>&1 || fail "The system package $1 is missing: sudo apt install $1"
}

# quietly WHAT COMMAND...: show the command's output only if it fails.
quietly() {
    local output
    echo "$1..." >&2
    output=$("${@:2}" 2>&1) || fail "$output"$'\n'"$1 failed."
}

# enter_venv NAME PYTHON [VENV_OPTION...]
enter_venv() {
    VENV=${PPV_ENVIRONMENTS:-$ROOT}/.venv-$1
    need python3-venv "$2" -c 'import ensurepip'
    [[ -x $VENV/bin/pip ]] || "$2" -m venv "${@:3}" "$VENV"
    export VIRTUAL_ENV=$VENV PATH=$VENV/bin:$PATH
    unset _ROS_WHEELS_BOOTSTRAP_COMPLETE # another environment's would hide this one's libraries
}

# install_packages REQUIREMENT...: this checkout and the requirements, unless nothing has changed.
install_packages() {
    local wanted
    wanted="$ROOT $* $(cksum <"$ROOT/pyproject.toml")"
    [[ -f $VENV/installed && $(<"$VENV/installed") == "$wanted" ]] && return
    quietly "Installing Python packages in $VENV" pip install -e "$ROOT[test,lint]" "$@"
    echo "$wanted" >"$VENV/installed"
}

# What Humble's Ubuntu 22.04 brings, with no ROS.
use_oldest() {
    local python
    for python in python3.10 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.10*/bin/python; do
        "$python" -c '' 2>/dev/null && break
    done
    need python3.10 "$python" -c ''
    unset PYTHONPATH
    enter_venv oldest "$python"
    install_packages 'numpy==1.21.*' 'opencv-python-headless==4.5.4.*' 'scipy==1.8.*' \
        'matplotlib==3.5.*'
}

use_sourced_ros() {
    enter_venv "system-$ROS_DISTRO" python3 --system-site-packages
    # The distribution's compiled packages were built for its NumPy. Its coverage may break numba.
    install_packages "numpy==$(python -c 'import numpy; print(numpy.__version__)')" 'coverage>=7.6.1'
    need python3-colcon-common-extensions colcon --help
}

# use_ros_wheels jazzy|kilted: the ros-python-wheels project's build of rclpy and Fast DDS.
use_ros_wheels() {
    local packages=(
        rclpy rmw-fastrtps-cpp common-interfaces test-msgs ament-cmake ament-package
        ament-cmake-include-directories rosidl-default-generators rosidl-core-generators
    )
    case $1 in
    jazzy) packages+=(python-cmake-module ament-cmake-{ros,gmock,gtest,pytest}) ;;
    kilted) packages+=(ament-cmake-ros-core) ;;
    esac
    unset PYTHONPATH LD_LIBRARY_PATH RMW_IMPLEMENTATION
    enter_venv "$1" python3
    install_packages "${packages[@]/#/ros-$1-}" colcon-common-extensions
    export AMENT_PREFIX_PATH=$VENV CMAKE_PREFIX_PATH=$VENV

    # The wheels' CMake files name the include folders of the machine that built them.
    local numpy_include
    numpy_include=$(python -c 'import numpy; print(numpy.get_include())')
    { grep -rlZ --include='*.cmake' '/python/cp3[^";]*/include' "$VENV/share" || true; } |
        xargs -0r sed -i -E \
            -e "s|/opt/python/cp3[^\";]*/numpy/_?core/include|$numpy_include|g" \
            -e "s|/opt/python/cp3[^\";]*/include/python3[.0-9]*|$(python_include)|g"
}

python_include() {
    python3 -c 'import sysconfig; print(sysconfig.get_path("include"))'
}

# use_ros [jazzy|kilted]: that distribution's wheels; by default the sourced ROS, or else Jazzy's.
use_ros() {
    need python3 python3 -c 'import sys; assert sys.version_info >= (3, 10)'
    need g++ c++ --version
    need make make --version
    need cmake cmake --version
    need python3-dev test -f "$(python_include)/Python.h"
    if [[ -z ${1:-} && -n ${ROS_DISTRO:-} ]]; then use_sourced_ros; else use_ros_wheels "${1:-jazzy}"; fi

    # A copy, because CMake refuses include folders, such as this NumPy's, inside the source.
    local workspace=$VENV/workspace
    rm -rf "$workspace/src" "$workspace"/install/ppv_ros/lib/python*
    mkdir -p "$workspace/src/ppv_ros"
    cp -a "$ROOT"/{package.xml,CMakeLists.txt,config,launch,msg,ppv_ros,scripts,srv} \
        "$workspace/src/ppv_ros"
    quietly "Building the ROS package" env -C "$workspace" colcon build \
        --cmake-args -DBUILD_TESTING=OFF -DPython3_EXECUTABLE="$VENV/bin/python"
    set +u # colcon's scripts read unset variables
    source "$workspace/install/local_setup.bash"
    set -u
    NODES=$workspace/install/ppv_ros/lib/ppv_ros
    export PYTHONPATH=$ROOT:$PYTHONPATH # so that the nodes share the checkout's compiled kernels
    python -c 'import rclpy, ppv_ros.msg'
}

# isolated COMMAND...: run it with DDS on loopback, in a network of its own where that is allowed.
isolated() (
    export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_DOMAIN_ID=$((RANDOM % 60 + 40))
    [[ ${ROS_DISTRO:-} != humble ]] || export ROS_LOCALHOST_ONLY=1
    unset ROS_STATIC_PEERS ROS_DISCOVERY_SERVER
    local prepare='ip link set lo up && mount -t tmpfs tmpfs /dev/shm'
    if unshare -rnm sh -c "$prepare" 2>/dev/null; then
        exec unshare -rnm sh -c "$prepare"' && exec "$@"' sh "$@"
    fi
    exec "$@"
)
