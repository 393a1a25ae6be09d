"""One recording, as each format and each habit of naming holds it."""

import datetime

import h5py
import nptdms
import numpy as np
import polars as pl
import pytest
import pyuff
import scipy.io
import soundfile
import xlsxwriter
from helpers import noise, read_snapshot

from rul_jax.data.formats import reading
from rul_jax.data.formats.resolver.choice import Wanted, choose
from rul_jax.data.formats.snapshot import BadFileError
from rul_jax.data.text import timestamps

X, Y = SIGNAL = (noise(2, 512) / 8).astype(float).round(4)
RATE_HZ, TIME_S = 12_800, np.arange(512) / 12_800
START = datetime.datetime(2026, 1, 5, 6)
SPECTRUM = {"freq": np.fft.rfftfreq(2048, 1 / RATE_HZ), "mag": np.abs(np.fft.rfft(X, 2048))}


def npz(**arrays):
    return "npz", lambda path: np.savez(path, **arrays)


def mat(variables, version="5"):
    return "mat", lambda path: scipy.io.savemat(path, variables, format=version)


def hdf5(datasets, attributes=None, suffix="h5"):
    def write(path):
        with h5py.File(path, "w", userblock_size=512 * (suffix == "mat")) as file:
            for name, values in datasets.items():
                file[name] = values
            for name, stated in (attributes or {}).items():
                file[name].attrs.update(stated)
        if suffix == "mat":
            with path.open("r+b") as file:
                file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")

    return suffix, write


def tdms(*channels):
    def write(path):
        with nptdms.TdmsWriter(path) as writer:
            writer.write_segment([nptdms.ChannelObject(*channel) for channel in channels])

    return "tdms", write


def waveform(rate_hz=RATE_HZ, after_s=0.0, **more):
    start = np.datetime64(START + datetime.timedelta(seconds=after_s))
    return {"wf_increment": 1 / rate_hz, "wf_start_time": start, **more}


def lvm(*segments, x_column=False):
    text = "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t.\n"
    text += f"X_Columns\t{'One' if x_column else 'No'}\n***End_of_Header***\t\n"
    for time, columns in segments:
        stated = {"Date": "2026/01/05", "Time": time, "Y_Unit_Label": "g", "Delta_X": "0.000078"}
        text += f"\t\nChannels\t{len(columns)}" + "\t" * len(columns) + "\n"
        text += "".join(
            f"{key}\t" + f"{value}\t" * len(columns) + "\n" for key, value in stated.items()
        )
        text += "***End_of_Header***\t\nX_Value\t" + "\t".join(columns) + "\tComment\n"
        for time_s, *row in zip(TIME_S, *columns.values(), strict=False):
            text += f"{time_s:.6f}" * x_column + "".join(f"\t{value}" for value in row) + "\n"
    return "lvm", lambda path: path.write_text(text)


def uff(columns, **changes):
    def write(path):
        common = {
            "type": 58, "binary": 0, "func_type": 1, "rsp_node": 1, "ref_node": 0, "ref_dir": 0,
            "x": TIME_S, "abscissa_spacing": 1, "abscissa_spec_data_type": 17, "id3": "05-Jan-26 06:00:00",
            "ordinate_spec_data_type": 12, "orddenom_spec_data_type": 0, "ordinate_axis_units_lab": "g",
        } | changes  # fmt: skip
        records = [
            common | {"id1": n, "rsp_dir": i + 1, "data": columns[n]} for i, n in enumerate(columns)
        ]
        pyuff.UFF(str(path)).write_sets(records, "add")

    return "uff", write


def xlsx(**sheets):
    def write(path):
        with xlsxwriter.Workbook(path) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)

    return "xlsx", write


def parquet(columns, **metadata):
    return "parquet", lambda path: pl.DataFrame(columns).write_parquet(path, metadata=metadata)


def text(head, row, suffix="csv"):
    rows = [
        row.format(i=i, t=t, ms=1e3 * t, x=x, y=y)
        for i, (t, x, y) in enumerate(zip(TIME_S, X, Y, strict=True))
    ]
    return suffix, lambda path: path.write_text("\n".join([head, *rows]).strip(), "utf-8")


def lines(*rows):
    return "csv", lambda path: path.write_text("\n".join(",".join(map(str, row)) for row in rows))


def written(tmp_path, form):
    suffix, write = form
    write(tmp_path / f"1.{suffix}")
    return tmp_path / f"1.{suffix}"


def structs(*elements):
    return np.array([tuple(e.values()) for e in elements], [(key, object) for key in elements[0]])


TABLE = list(zip(TIME_S, X, Y, strict=True))
DOUBLE = {"MATLAB_class": np.bytes_(b"double")}
INSTANTS = np.datetime64(START, "ns") + (TIME_S * 1e9).round().astype("timedelta64[ns]")
# Each has the channels x and y, and states the rate.
FORMS = {
    "npz": npz(x=X, y=Y, fs=RATE_HZ),
    "npz, a step": npz(x=X, y=Y, dt=1 / RATE_HZ),
    "npz, a named matrix": npz(data=SIGNAL.T, channels=["x", "y"], sampleRate=RATE_HZ),
    "npz, a longer spectrum": npz(x=X, y=Y, fs=RATE_HZ, **SPECTRUM),
    "npz, a tachometer's rate": npz(tach_fs=51_200, tach=noise(2048), x=X, y=Y, fs=RATE_HZ),
    "npz, a slow reading": npz(x=X, y=Y, oil=noise(64), t=TIME_S),
    "npz, mains frequency": npz(frequency=50, x=X, y=Y, fs=RATE_HZ),
    "npy, fields": ("npy", lambda p: np.save(p, np.array(TABLE, [(n, float) for n in "txy"]))),
    "mat 4": mat({"x": X, "y": Y, "Tinterval": 1 / RATE_HZ}, "4"),
    "mat, settings apart": mat({"run": {"x": X, "y": Y}, "setup": {"SampleFrequency": "12800"}}),
    "mat, a struct per channel": mat({n: {"data": v, "fs": RATE_HZ} for n, v in (("x", X), ("y", Y))}),
    "mat, a struct array": mat({"ch": structs({"name": "x", "data": X}, {"name": "y", "data": Y}), "sr": RATE_HZ}),
    "mat, axes apart": mat({"run": {
        "X": structs({"Name": "", "Data": TIME_S[::8]}, {"Name": "", "Data": TIME_S}),
        "Y": structs({"Name": "oil", "Data": X[::8]}, {"Name": "x", "Data": X}, {"Name": "y", "Data": Y}),
    }}),
    "mat 7.3": hdf5({"y": [Y], "x": [X], "fs": [[12_800.0]]}, dict.fromkeys(["x", "y", "fs"], DOUBLE), "mat"),
    "hdf5, attributes": hdf5({"a/x": X, "a/y": Y}, {"/": {"sampling_rate_hz": RATE_HZ}}),
    "hdf5, a described matrix": hdf5({"m": SIGNAL}, {"m": {"fs": RATE_HZ, "columns": ["x", "y"]}}),
    "hdf5, a table": hdf5({"m": np.array(TABLE, [(n, float) for n in ("time", "x", "y")])}),
    "parquet": parquet({"x": X, "y": Y}, sample_rate="12.8 kHz"),
    "parquet, instants": parquet({"at": INSTANTS, "x": X, "y": Y}),
    "parquet, durations": parquet({"at": INSTANTS - INSTANTS[0], "x": X, "y": Y}),
    "tdms": tdms(("g", "x", X, waveform()), ("g", "y", Y, waveform())),
    "tdms, a group per channel": tdms(("a", "x", X, waveform()), ("b", "y", Y, waveform())),
    "tdms, milliseconds": tdms(*(("g", n, v, waveform(12.8, wf_xunit_string="ms")) for n, v in (("x", X), ("y", Y)))),
    "tdms, a faster tachometer": tdms(
        ("g", "Tacho", noise(2048), waveform(51_200)), ("g", "x", X, waveform()), ("g", "y", Y, waveform())
    ),
    "tdms, a spectrum": tdms(
        ("g", "x", X, waveform()), ("g", "y", Y, waveform()),
        ("f", "out", SPECTRUM["mag"], waveform(0.16, wf_xunit_string="Hz")),
    ),
    "tdms, groups that follow on": tdms(*(
        (f"part {i}", n, v[256 * i :][:256], waveform(after_s=0.02 * i))
        for i in (0, 1) for n, v in (("x", X), ("y", Y))
    )),
    "lvm": lvm(("06:00:00", {"x": X, "y": Y})),
    "lvm, times": lvm(("06:00:00", {"x": X, "y": Y}), x_column=True),
    "lvm, a segment per channel": lvm(("06:00:00", {"x": X}), ("06:00:00", {"y": Y}), x_column=True),
    "lvm, segments that follow on": lvm(
        ("06:00:00", {"x": X[:256], "y": Y[:256]}), ("06:00:00.02", {"x": X[256:], "y": Y[256:]})
    ),
    "uff": uff({"x": X, "y": Y}),
    "uff, binary": uff({"x": X, "y": Y}, binary=1),
    "xlsx": xlsx(Data=[["Pump 3"], [], ["Time (s)", "x (g)", "y (g)"], *TABLE]),
    "xlsx, settings apart": xlsx(Info=[["Sample rate", RATE_HZ]], Data=[["x", "y"], *SIGNAL.T]),
    "csv, a flow rate": text("Flow rate: 120\nt,x,y", "{t},{x},{y}"),
    "csv, other rates": text("Baud rate: 115200\nMax sample rate: 1 MHz\nODR=12800Hz\nx,y", "{x},{y}"),
    "csv, other settings": text(
        "Data rate: 250 kbps\nSampling time: 0.004 s\nFrequency: 400 Hz\naccel fs: 16\nfs: 12.8k\nx,y", "{x},{y}"
    ),
    "csv, minutes and seconds": text("time,x,y", "59:5{t:.6f},{x},{y}"),
    "csv, the date in columns": text("year,month,day,t,x,y", "2026,1,5,{t},{x},{y}"),
    "csv, a step": text("Sample Interval;78,125 us\nx;y", "{x};{y}"),
    "csv, a rate per column": text("Sample rate,12800,12800\nx,y", "{x},{y}"),
    "csv, a step under its name": text("X,x,y,Start,Increment\nSequence,Volt,Volt,0,7.8125e-5", "{i},{x},{y},"),
    "csv, a unit alone names the time": text("x-axis,x,y\nsecond,Volt,Volt", "{t},{x},{y}"),
    "csv, microseconds": text("micros,x,y", "{ms:.3f}e3,{x},{y}"),
    "csv, Unix time": text("timestamp,x,y", "176759280{t:.7f},{x},{y}"),
    "csv, other quantities": text("t,x,y,Temp [°C],rpm,status", "{t},{x},{y},41.5,1480,OK"),
    "csv, a row per channel and sample": text("time,axis,value", "{t},x,{x}\n{t},y,{y}"),
    "csv, a line per channel": lines(["fs=12800"], ["x", *X], ["y", *Y]),
    "csv, a marked header": text(";SampleRate, 12800,Hz\n;Headers, time,x,y", "{t},{x},{y}"),
    "log, labels": text("Sample rate: 12800\nReady.", "x: {x}  y: {y} m/s^2", "txt"),
    "log, a clock and labels": text("", "[06:00:0{t:.6f}] x={x}, y={y}", "txt"),
}  # fmt: skip


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_snapshot(tmp_path, name):
    snapshot = read_snapshot(written(tmp_path, FORMS[name]))
    np.testing.assert_array_equal(snapshot.signal, SIGNAL.astype(np.float32))
    assert (snapshot.channels, snapshot.sample_rate_hz) == (("x", "y"), RATE_HZ)


def test_a_sound_file(tmp_path):
    soundfile.write(tmp_path / "1.wav", SIGNAL.T, RATE_HZ, "PCM_24")
    snapshot = read_snapshot(tmp_path / "1.wav")
    np.testing.assert_allclose(snapshot.signal, SIGNAL, atol=2e-7)
    assert (snapshot.channels, snapshot.sample_rate_hz) == ((), RATE_HZ)


def test_a_workbook_keeps_the_digits_of_small_values(tmp_path):
    path = written(tmp_path, xlsx(Data=[["x [m]", "y [m]"], *(SIGNAL.T * 1e-7)]))
    np.testing.assert_allclose(read_snapshot(path).signal, SIGNAL * 1e-7, rtol=1e-6)


def test_unsigned_counts_are_not_taken_for_a_counter(tmp_path):
    counts = (2048 + 800 * X).astype(np.uint16)
    np.save(tmp_path / "1.npy", counts)
    np.testing.assert_array_equal(read_snapshot(tmp_path / "1.npy").signal, [counts])


@pytest.mark.parametrize("name", ["tdms", "lvm", "uff", "parquet, instants", "csv, Unix time"])
def test_the_time_of_recording(tmp_path, name):
    recorded = read_snapshot(written(tmp_path, FORMS[name])).recorded
    assert timestamps.parse_times([recorded]) == START.replace(tzinfo=datetime.UTC).timestamp()
    assert timestamps.has_zone(recorded) == (name in ("tdms", "csv, Unix time"))


@pytest.mark.parametrize(
    ("form", "measure"),
    [
        (FORMS["lvm"], "g"),
        (FORMS["uff"], "g"),
        (FORMS["xlsx"], "g"),
        (text("Units: mm/sec\nx,y", "{x},{y}"), "mm/s"),
        (text("acc_x_ms2,acc_y_ms2", "{x},{y}"), "m/s²"),
        (hdf5({"m": SIGNAL}, {"m": {"units": "m/s^2"}}), "m/s²"),
        (tdms(*(("g", n, X, {"unit_string": "Volts"}) for n in "xy")), "V"),
    ],
)
def test_units_of_measure(tmp_path, form, measure):
    assert read_snapshot(written(tmp_path, form)).measures == (measure, measure)


@pytest.mark.parametrize(
    "form",
    [mat({"x": X, "y": Y, "x_unit": "g", "y_unit": "mm/s"}), npz(data=SIGNAL, units=["g", "mm/s"])],
)
def test_each_channel_has_its_own_unit(tmp_path, form):
    assert read_snapshot(written(tmp_path, form)).measures == ("g", "mm/s")


@pytest.mark.parametrize(
    ("form", "speed_rpm"),
    [
        (mat({"bearing": {"rate": 25, "load": "270", "gs": X, "sr": 48_828}}), 1500),
        (mat({"X097_DE_time": X, "X097RPM": 1796}), 1796),
        (text("Speed: 1,480 rpm\nx,y", "{x},{y}"), 1480),
        (text("Shaft frequency [Hz]: 24.5\nx,y", "{x},{y}"), 1470),
        (FORMS["csv, other quantities"], 1480),
        (text("Rated speed: 3000 rpm\nSpeed: 80 %\nx,y", "{x},{y}"), 0),
        (text("Test at 1500 rpm 2026-01-05\nx_1500rpm,y_1500rpm", "{x},{y}"), 0),
        (npz(x=X, rate=50), 0),
    ],
)
def test_a_stated_speed(tmp_path, form, speed_rpm):
    assert read_snapshot(written(tmp_path, form)).speed_rpm == speed_rpm


@pytest.mark.parametrize(
    ("name", "remark"),
    [
        ("npz, a longer spectrum", "'mag' is a spectrum"),
        ("npz, a slow reading", "channel oil"),
        ("tdms, a faster tachometer", "channel Tacho is not vibration"),
        ("lvm, segments that follow on", "joined"),
        ("csv, other quantities", "channel Temp is not vibration"),
        ("csv, other quantities", "'status' holds words"),
    ],
)
def test_nothing_is_dropped_or_joined_without_a_remark(tmp_path, name, remark):
    assert remark in " ".join(read_snapshot(written(tmp_path, FORMS[name])).remarks)


@pytest.mark.parametrize(
    "form",
    [
        text("Frequency [Hz],Amplitude [g]", "{i},{x}"),
        text("Hz,mm/s", "{i},{x}"),
        text("X Unit: Hz\nlevel", "{x}"),
        text("order,x", "{t},{x}"),
        npz(**SPECTRUM),
        uff({"x": X}, func_type=2, abscissa_spec_data_type=18),
        tdms(("f", "x", X, waveform(0.16, wf_xunit_string="Hz"))),
        text("x_rms,x_peak,temperature", "1{i},2{i},3{i}"),
        text("time,x", "17675{i:03}00,{x}"),
        text("Time [min],x", "{i}0,{x}"),
        parquet({"at": np.datetime64(START) + np.arange(512) * np.timedelta64(10, "s"), "x": X}),
    ],
)
def test_spectra_and_trends_are_refused(tmp_path, form):
    with pytest.raises(BadFileError, match="trends.csv") as refusal:
        read_snapshot(written(tmp_path, form))
    assert refusal.value.kind == "not_waveform"


def test_channels_of_two_rates_need_a_choice(tmp_path):
    path = written(
        tmp_path, tdms(("g", "a", noise(1024), waveform(25_600)), ("g", "b", X, waveform()))
    )
    with pytest.raises(BadFileError, match=r"a \(1,024 samples at 25600 Hz\).*data.channels"):
        read_snapshot(path)
    snapshot = choose(reading.read_captures(path)[0], Wanted(choices=("b",)))
    assert (snapshot.sample_rate_hz, snapshot.signal.shape) == (RATE_HZ, (1, 512))


HOURS = [f"2026-01-05 0{hour}:00:00" for hour in (6, 7)]


def long_table(heading, labels):
    return lines([heading, "x"], *zip(labels, SIGNAL.ravel(), strict=True))


# Each has the snapshots X and Y, an hour apart if it is dated.
SEVERAL = {
    "shared times": ("block", True, long_table("recorded", np.repeat(HOURS, 512))),
    "own times": ("block", True, parquet({"at": np.append(INSTANTS, INSTANTS + 3600 * 10**9), "x": SIGNAL.ravel()})),
    "numbered blocks": ("block", False, long_table("capture", np.repeat([0, 1], 512))),
    "named blocks": ("block", False, long_table("file", np.repeat(["a", "b"], 512))),
    "a clock that restarts": ("block", False, long_table("t", np.tile(TIME_S, 2))),
    "numbers that restart": ("block", False, long_table("sample", np.tile(range(512), 2))),
    "dated lines": ("row", True, lines(
        ["at", "rpm", *(f"s{i}" for i in range(512))], [HOURS[0], 1, *X], [HOURS[1], 1, *Y]
    )),
    "numbered lines": ("row", False, lines([1, *X], [2, *Y])),
    "labelled lines": ("row", False, lines([*(f"v{i}" for i in range(512)), "class"], [*X, "a"], [*Y, "b"])),
    "dated columns": ("row", True, text(",".join(["t", *HOURS]), "{t},{x},{y}")),
    "bare lines": ("row", False, lines(X, Y)),
    "a dated matrix": ("row", True, npz(data=SIGNAL, timestamps=HOURS)),
    "lists": ("row", True, parquet({"at": pl.Series(HOURS).str.to_datetime(), "x": SIGNAL.tolist()})),
    "tdms groups": ("group", True, tdms(("a", "x", X, waveform()), ("b", "x", Y, waveform(after_s=3600)))),
    "lvm segments": ("group", True, lvm(("06:00:00", {"x": X}), ("07:00:00", {"x": Y}))),
    "hdf5 groups": ("group", True, hdf5({f"{h}/x": v for h, v in zip(HOURS, SIGNAL, strict=True)})),
    "hdf5 datasets": ("group", False, hdf5({"capture_10": Y, "capture_9": X})),
    "sheets": ("group", False, xlsx(Run1=[["x"], *X[:, None]], Run2=[["x"], *Y[:, None]])),
}  # fmt: skip


@pytest.mark.parametrize("name", SEVERAL)
def test_several_snapshots_read_with_the_setting_that_the_refusal_names(tmp_path, name):
    per, is_dated, form = SEVERAL[name]
    path = written(tmp_path, form)
    with pytest.raises(BadFileError, match=f"snapshot_per={per}"):
        read_snapshot(path)
    snapshots = [choose(capture, Wanted()) for capture in reading.read_captures(path, per)]
    np.testing.assert_array_equal([s.signal[0] for s in snapshots], SIGNAL.astype(np.float32))
    if is_dated:
        assert np.diff(timestamps.parse_times([s.recorded for s in snapshots])) == 3600


def test_a_stack_of_matrices_has_a_snapshot_in_each_row(tmp_path):
    np.save(tmp_path / "1.npy", stack := noise(3, 100, 2))
    with pytest.raises(BadFileError, match="snapshot_per=row"):
        read_snapshot(tmp_path / "1.npy")
    captures = reading.read_captures(tmp_path / "1.npy", "row")
    np.testing.assert_array_equal([choose(c, Wanted()).signal.T for c in captures], stack)


def test_blocks_are_joined_only_on_request(tmp_path):
    (capture,) = reading.read_captures(
        written(tmp_path, SEVERAL["a clock that restarts"][2]), "file"
    )
    snapshot = choose(capture, Wanted())
    assert (snapshot.signal.shape, snapshot.sample_rate_hz) == ((1, 1024), RATE_HZ)
    assert "joined" in snapshot.remarks[0]


@pytest.mark.parametrize("name", ["npz", "mat 4", "hdf5, a table", "parquet", "xlsx", "uff"])
def test_a_file_that_is_cut_off_is_never_read_as_whole(tmp_path, name):
    path = written(tmp_path, FORMS[name])
    path.write_bytes(path.read_bytes()[:700])
    with pytest.raises(BadFileError) as refusal:
        read_snapshot(path)
    assert refusal.value.kind == "unreadable"
