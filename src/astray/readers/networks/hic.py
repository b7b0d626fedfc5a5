"""Hi-C contact maps, `.cool` and `.mcool`, through cooler. A bin is a node, and a contact count a weight."""

from typing import Any

import polars as pl

from astray.data.graph import Graph
from astray.errors import InputError, import_extra
from astray.readers.input import Input
from astray.readers.ledger import Ledger
from astray.readers.networks.foreign import edge_graph, read_as
from astray.readers.options import ReadOptions


def read_cooler(item: Input, options: ReadOptions, ledger: Ledger) -> Graph:
    """The raw counts, not balanced. A bin's label is `chr1:0-2000000`."""
    cooler, h5py = (import_extra(module, "hic", f"Reading {item.name}") for module in ("cooler", "h5py"))
    with item.plain(ledger) as path, read_as("a Hi-C map", item), h5py.File(path, "r") as file:
        if elsewhere := file.visititems_links(
            lambda name, link: name if isinstance(link, h5py.ExternalLink) else None
        ):
            raise InputError(f"{item.name}: {elsewhere} is a link to another file. Name that file instead.")
        contacts = cooler.Cooler(_chosen_map(file, item, options))
        if options.resolution not in (None, contacts.binsize):
            raise InputError(f"{item.name} has bins of {contacts.binsize} only. Leave out --resolution.")
        bins, pixels = contacts.bins()[["chrom", "start", "end"]][:], contacts.pixels()[:]
        names = pl.Series(
            "label", [f"{chrom}:{start}-{end}" for chrom, start, end in bins.itertuples(index=False)]
        )
        ledger.note(
            f"raw counts in {len(names):,} bins"
            + (f" of {contacts.binsize:,} bases" if contacts.binsize else "")
        )
        ends = pixels["bin1_id"].to_numpy(), pixels["bin2_id"].to_numpy()
        directed = contacts.storage_mode == "square"
        return edge_graph(ends, pixels["count"].to_numpy(), names, options, ledger, directed=directed)


def _chosen_map(file: Any, item: Input, options: ReadOptions) -> Any:
    if "resolutions" not in file:
        if "pixels" not in file:
            raise InputError(f"{item.name} is an HDF5 file, but neither .cool nor .mcool.")
        return file
    sizes = sorted(map(int, file["resolutions"]))
    size = sizes[0] if options.resolution is None and len(sizes) == 1 else options.resolution
    if size not in sizes:
        raise InputError(
            f"{item.name} holds bins of {', '.join(map(str, sizes))} bases. Choose with --resolution."
        )
    return file["resolutions"][str(size)]
