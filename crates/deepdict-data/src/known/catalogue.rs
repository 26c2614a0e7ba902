//! Where the published data sets come from, and how they are checked.

use deepdict_core::Shape;

/// A published data set.
#[derive(Clone, Copy, Debug)]
pub struct Known<'a> {
    /// What a config or the command line calls it.
    pub name: &'a str,
    /// The folder that holds it, within a [`Store`](crate::Store).
    pub folder: &'a str,
    /// Addresses to try in turn. A file's name is appended.
    pub sites: &'a [&'a str],
    /// One `.zip` or `.tar.gz` archive, or the files of the folder.
    pub files: &'a [(&'a str, Check<'a>)],
}

/// What a file must be, to enter a [`Store`](crate::Store).
#[derive(Clone, Copy, Debug)]
pub enum Check<'a> {
    /// Its SHA-256 sum, in hexadecimal.
    Sha256(&'a str),
    /// Its SHA-1 sum, where no other is published.
    Sha1(&'a str),
    /// The number and shape of the images in an archive that has no published sum.
    Images(usize, Shape),
}

impl Known<'static> {
    /// LeCun, Cortes and Burges's handwritten digits.
    pub const MNIST: Self = Self {
        name: "mnist",
        folder: "mnist",
        sites: &[
            "https://ossci-datasets.s3.amazonaws.com/mnist/",
            "https://storage.googleapis.com/cvdf-datasets/mnist/",
        ],
        files: &[
            (
                "train-images-idx3-ubyte.gz",
                Check::Sha256("440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"),
            ),
            (
                "train-labels-idx1-ubyte.gz",
                Check::Sha256("3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c"),
            ),
            (
                "t10k-images-idx3-ubyte.gz",
                Check::Sha256("8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6"),
            ),
            (
                "t10k-labels-idx1-ubyte.gz",
                Check::Sha256("f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6"),
            ),
        ],
    };

    /// Krizhevsky's small photos, in 10 classes.
    pub const CIFAR_10: Self = Self {
        name: "cifar10",
        folder: "cifar-10-batches-bin",
        sites: &["https://www.cs.toronto.edu/~kriz/"],
        files: &[(
            "cifar-10-binary.tar.gz",
            Check::Sha256("c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"),
        )],
    };

    /// Krizhevsky's small photos, in 100 classes.
    pub const CIFAR_100: Self = Self {
        name: "cifar100",
        folder: "cifar-100-binary",
        sites: Self::CIFAR_10.sites,
        files: &[(
            "cifar-100-binary.tar.gz",
            Check::Sha256("58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec"),
        )],
    };

    /// The cropped faces of the Extended Yale Face Database B. It has no test part.
    pub const YALE_B: Self = Self {
        name: "extended-yale-b",
        folder: "CroppedYale",
        // The publisher's own address has been dead since 2022.
        sites: &[
            "https://web.archive.org/web/20220127084451id_/http://vision.ucsd.edu/extyaleb/CroppedYaleBZip/",
        ],
        files: &[("CroppedYale.zip", Check::Images(2414, Shape::new(192, 168, 1)))],
    };

    /// The variations of MNIST by Larochelle and others, in the order of the published tables.
    pub const VARIATIONS: [Self; 5] = [
        variation(
            "mnist-basic",
            &[("mnist.zip", Check::Sha1("14ac2e9135705499b80bf7efac981377940150c8"))],
        ),
        variation(
            "mnist-basic-rot",
            &[("mnist_rotation_new.zip", Check::Sha1("e67f72fa42029f62fd8eb92b0638c1b9761c9a63"))],
        ),
        variation(
            "mnist-bg-rand",
            &[(
                "mnist_background_random.zip",
                Check::Sha1("75e11ec966459c1162979e78ab4e21f9ab7fb5cd"),
            )],
        ),
        variation(
            "mnist-bg-img",
            &[(
                "mnist_background_images.zip",
                Check::Sha1("fb6fce9ed6372e0068ff7cb3e7b9e78dbda7ceae"),
            )],
        ),
        variation(
            "mnist-bg-img-rot",
            &[(
                "mnist_rotation_back_image_new.zip",
                Check::Sha1("902bb7e96136dd76e9f2924d7fdb9eb832f7bc33"),
            )],
        ),
    ];

    /// Every known data set.
    pub fn all() -> impl Iterator<Item = Self> {
        let plain = [Self::MNIST, Self::CIFAR_10, Self::CIFAR_100, Self::YALE_B];
        plain.into_iter().chain(Self::VARIATIONS)
    }

    /// The data set with this name, in any letter case, with or without hyphens.
    pub fn named(name: &str) -> Option<Self> {
        let plain = |name: &str| name.replace(['-', '_', ' '], "").to_lowercase();
        Self::all().find(|known| plain(known.name) == plain(name))
    }
}

const fn variation<'a>(name: &'a str, files: &'a [(&'a str, Check<'a>)]) -> Known<'a> {
    Known { name, folder: name, sites: &["http://www.iro.umontreal.ca/~lisa/icml2007data/"], files }
}

impl<'a> Known<'a> {
    pub(super) fn archive(&self) -> Option<(&'a str, Check<'a>)> {
        let is_archive = |name: &str| name.ends_with(".zip") || name.ends_with(".tar.gz");
        self.files.first().copied().filter(|(name, _)| is_archive(name))
    }
}
