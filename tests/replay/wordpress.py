"""Debian's WordPress, on MariaDB and PHP's own server."""

import contextlib
import getpass
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from serving import call
from sites import Site, Visit, draw_picture

PACKAGES = "wordpress wordpress-theme-twentytwentyone mariadb-server php-cli php-mysql php-xml"
SOURCE = Path("/usr/share/wordpress")

SETTINGS = """<?php
$settings = ['DB_NAME' => 'blog', 'DB_USER' => 'root', 'DB_PASSWORD' => '', 'DB_HOST' => 'localhost:%s',
    'WP_HOME' => '%s', 'WP_SITEURL' => '%s', 'WP_DEFAULT_THEME' => 'twentytwentyone',
    'WP_HTTP_BLOCK_EXTERNAL' => true, 'DISABLE_WP_CRON' => true];
foreach ($settings as $name => $value) define($name, $value);
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
"""

FILL = """<?php
const WP_INSTALLING = true;
// The installer would otherwise send mail.
function wp_mail() {}
require 'blog/wp-load.php';
require 'blog/wp-admin/includes/upgrade.php';
wp_install('Harbour notes', 'keeper', 'keeper@example.test', true, '', 'a-password-for-this-test');
kses_remove_filters();
// Avatars and pings are on other hosts.
update_option('show_avatars', 0);
update_option('default_pingback_flag', 0);
update_option('permalink_structure', '');
$picture = '<!-- wp:image --><figure class="wp-block-image"><img src="/wp-content/uploads/quay.png"
    srcset="/wp-content/uploads/quay.png 1x, /wp-content/uploads/quay-2x.png 2x" alt="The quay"></figure>
    <!-- /wp:image -->';
wp_update_post(['ID' => 1, 'post_title' => 'The new quay', 'post_content' => "<p>It opens in May.</p>$picture"]);
"""


@contextlib.contextmanager
def running(command: list[str], family: socket.AddressFamily, address: str | tuple[str, int]) -> Iterator[None]:
    """Runs a server, and waits until it takes connections."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while True:
                if server.poll() is not None:
                    raise RuntimeError(f"{command} did not start")
                with socket.socket(family) as probe:
                    if probe.connect_ex(address) == 0:
                        break
                time.sleep(0.1)
            yield
        finally:
            server.terminate()


@contextlib.contextmanager
def wordpress(scratch: Path) -> Iterator[Site]:
    if not SOURCE.exists():
        raise SystemExit(f"WordPress is not installed; run: apt install {PACKAGES}")
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    origin, blog, database = f"http://127.0.0.1:{port}", scratch / "blog", str(scratch / "db.sock")
    shutil.copytree(SOURCE, blog, ignore_dangling_symlinks=True)
    (blog / "wp-config.php").write_text(SETTINGS % (database, origin, origin))
    (scratch / "fill.php").write_text(FILL)
    draw_picture(blog / "wp-content/uploads/quay.png")
    draw_picture(blog / "wp-content/uploads/quay-2x.png", 640)

    flags = ["--no-defaults", f"--datadir={scratch}/db", f"--user={getpass.getuser()}", "--innodb-log-file-size=8M"]
    call("mariadb-install-db", *flags)
    mariadb = ["/usr/sbin/mariadbd", *flags, "--skip-networking", "--skip-grant-tables", f"--socket={database}"]
    php = ["php", "-d", "display_errors=0", "-S", f"127.0.0.1:{port}", "-t", str(blog)]
    with running(mariadb, socket.AF_UNIX, database):
        call("mariadb", "--no-defaults", f"--socket={database}", "--execute=CREATE DATABASE blog")
        call("php", "fill.php", folder=scratch)
        with running(php, socket.AF_INET, ("127.0.0.1", port)):
            visits = [Visit("/", "The new quay"), Visit("/?p=1", "opens in May"), Visit("/?cat=1", "Category")]
            yield Site(origin, visits)
