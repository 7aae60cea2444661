"""A dataset that is written as one function of a photo's path."""

from PIL import Image
from torch.utils.data import Dataset
from yard import mask_file, yard


class Own(Dataset):
    def __init__(self, load):
        self.files, self.load = yard(), load

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        return self.load(str(self.files[index]))


def pair(file):
    return Image.open(file), Image.open(mask_file(file))
