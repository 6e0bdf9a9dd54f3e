//! An ext4 image on a loop device. The image file holds only what the file system has written out.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::step;

const BYTES: u64 = 1024 * 1024 * 1024;

pub struct Image(TempDir);

impl Image {
    pub fn mounted() -> Result<Self> {
        let image = Self(TempDir::new()?);
        fs::create_dir(image.root())?;
        File::create(image.0.path().join("disk"))?.set_len(BYTES)?;
        image.run("mkfs.ext4 -q -b 4096 disk")?;
        image.mount().map(|()| image)
    }

    pub fn root(&self) -> PathBuf {
        self.0.path().join("root")
    }

    /// Keeps what the disk holds now, without what is only in memory.
    pub fn capture(&self) -> Result<()> {
        self.run("cp --sparse=always disk captured")
    }

    /// Mounts the capture in place of the disk, as a machine does when its power comes back.
    pub fn reboot(&self) -> Result<()> {
        self.run("umount root")?;
        self.run("mv captured disk")?;
        self.mount()
    }

    /// With `commit=600`, ext4 makes nothing durable unless it is asked to. The kernel frees the
    /// loop device with the mount, even if this process is killed.
    fn mount(&self) -> Result<()> {
        self.run("mount -o loop,commit=600,noinit_itable disk root")
    }

    fn run(&self, line: &str) -> Result<()> {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap_or_default());
        step::run(
            "work on the image",
            command.args(words).current_dir(&self.0),
        )
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        drop(self.run("umount root"));
    }
}
