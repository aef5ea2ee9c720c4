# shellcheck shell=bash disable=SC2154
# A minimal Debian, with nothing of this machine's in it. It needs root.

# make_debian SUITE: a fresh one in $debian, with the checkout at /lamina.
make_debian() {
  install_packages debootstrap git
  debian=$build_dir/debian
  rm -rf --one-file-system "$debian"
  mkdir -p "$debian/lamina"
  debootstrap --variant=minbase "$1" "$debian" >"$build_dir/debootstrap.log"
  cp /etc/hosts "$debian/etc"
  git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar -C "$root" -c --null --files-from - | tar -C "$debian/lamina" -x
}

# Runs a command there, in the checkout. The mounts end with it.
in_debian() {
  # shellcheck disable=SC2016
  unshare --mount sh -c 'for folder in dev proc sys; do mount --rbind /$folder "$0/$folder"; done; exec chroot "$0" "$@"' \
    "$debian" env --ignore-environment --chdir=/lamina HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin ${CI:+CI=true} "$@"
}
